"""Where `migrations/` and `queries/` are: inside the package in a wheel, beside it in a checkout."""

from pathlib import Path


def _folder(name: str) -> Path:
    package = Path(__file__).resolve().parent.parent
    return package / name if (package / name).is_dir() else package.parent / name


MIGRATIONS = _folder("migrations")
QUERIES = _folder("queries")
