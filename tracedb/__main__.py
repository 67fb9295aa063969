"""Where the `tracedb` command starts."""

from tracedb.collector import collect_seldom


def main() -> None:
    collect_seldom()  # before the imports, which make most of a query's objects
    from tracedb import cli

    cli.main()


if __name__ == "__main__":  # the server's workers load this file too
    main()
