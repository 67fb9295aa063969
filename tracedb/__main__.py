from tracedb.cli import main

if __name__ == "__main__":  # the server's workers load this file too
    main()
