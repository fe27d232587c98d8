"""The folder of compiled code, which spares later commands the work of the first.

JAX has a size limit of its own, but it takes a lock for each read, scans the folder for each
write, and fails on entries that were written without it.
"""

import atexit
import os
import re
import time
from contextlib import suppress
from pathlib import Path

from click import get_current_context
from platformdirs import user_cache_path

VARIABLE = "JAX_COMPILATION_CACHE_DIR"
MOST_BYTES = 256 * 2**20


def use_cache() -> None:
    """Call before JAX is imported. A folder that the user chose is theirs to trim."""
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    if VARIABLE not in os.environ:
        folder = user_cache_path("jaxod")
        os.environ[VARIABLE] = str(folder)
        atexit.register(trim, folder, since=time.time())


def load_ahead() -> None:
    """Until the command ends, load the programs that it used last time. This imports JAX."""
    from jaxod.programs.store import loading_ahead

    context = get_current_context()
    context.with_resource(loading_ahead(str(context.command.name)))


def trim(folder: Path, since: float, most: int = MOST_BYTES) -> None:
    """If the folder has grown, delete the entries that were read longest ago, down to the limit."""
    with suppress(OSError):  # there is none, or another command is trimming it
        if max(each.stat().st_mtime for each in (folder, *folder.glob("programs"))) < since:
            return
        entries = {entry: entry.stat() for entry in folder.rglob("*-cache")}
        for entry in sorted(entries, key=lambda entry: -entries[entry].st_atime):
            most -= entries[entry].st_size
            if most < 0:
                entry.unlink()


def mended(warning: str) -> bool:
    """Whether this is JAX's warning of a broken entry, which is now gone and will be rewritten.

    The warning names only the function, so its entries for other shapes go too.
    """
    found = re.match(r"Error reading persistent compilation cache entry for '([\w.-]+)'", warning)
    if not found or VARIABLE not in os.environ:
        return False
    entries = list(Path(os.environ[VARIABLE]).glob(f"{found[1]}-*-cache"))
    try:
        for entry in entries:
            entry.unlink(missing_ok=True)
    except OSError:
        return False
    return bool(entries)
