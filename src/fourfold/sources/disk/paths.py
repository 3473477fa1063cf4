"""User-supplied paths, atomic writes and temporary files."""

import os
import secrets
import shutil
import stat
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fourfold.errors import InputError, suggest
from fourfold.options.parsers import PathName, check_path

PRIVATE = 0o600


def as_path(given: PathName) -> Path:
    """Return a path with a leading ~ expanded, unless it names an unknown user."""
    return Path(os.path.expanduser(check_path(given, "")))  # noqa: PTH111


def require_existing(given: PathName) -> Path:
    """Return the path, or raise with suggestions of similar names if it does not exist."""
    path = as_path(given)
    if path.exists():
        return path
    neighbours = [other.name for other in path.parent.glob("*")]
    remedy = f"{suggest(path.name, neighbours)}Check the name and the folder."
    raise InputError("there is no such file or folder", remedy, str(given))


def _keep_access(old: os.stat_result, partial: Path) -> None:
    """Give the new file the owner, group and mode of the one that it replaces."""
    if hasattr(os, "chown"):
        with suppress(OSError):  # only a member of the group may do this
            os.chown(partial, -1, old.st_gid)
        with suppress(OSError):  # and only root this
            os.chown(partial, old.st_uid, -1)
    partial.chmod(stat.S_IMODE(old.st_mode))


@contextmanager
def atomic_write(path: Path, *, private: bool = False, exclusive: bool = False) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` if the block succeeds.

    A new `private` file gets mode 600, and a replaced file keeps its mode. If `exclusive`, the
    write fails when the path exists, even if another process has only just created it.
    """
    path = path.resolve()
    partial = path.with_name(f".fourfold-{secrets.token_hex(8)}.part")
    try:
        partial.touch(PRIVATE if private or path.exists() else 0o666, exist_ok=False)
        yield partial
        if exclusive:
            path.touch(PRIVATE, exist_ok=False)
        elif path.exists():
            _keep_access(path.stat(), partial)
        partial.replace(path)
    except FileExistsError:
        cause = "another program wrote this file meanwhile, and it is never overwritten"
        raise InputError(cause, "Choose another name.", str(path)) from None
    except OSError as error:
        cause = f"it cannot be written: {error.strerror or error}"
        raise InputError(cause, "Make room, or choose another place.", str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


class ScratchFile:
    """A temporary file that is deleted when this object is garbage-collected."""

    def __init__(self) -> None:
        folder = tempfile.mkdtemp(prefix="fourfold-")
        self.path = Path(folder, "table")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
