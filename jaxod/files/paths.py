"""FILE:NAME, which picks one of the tables in a file."""

from pathlib import Path


def split_name(path: Path) -> tuple[Path, str]:
    """FILE:NAME as the file, and the name of a table, sheet or object in it."""
    file, _, name = path.name.rpartition(":")
    named = file and not path.exists() and (path.parent / file).is_file()
    return (path.parent / file, name) if named else (path, "")
