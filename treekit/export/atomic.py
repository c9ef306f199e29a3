"""Replaces a file whole or not at all."""

import errno
import os
import secrets
import shutil
from pathlib import Path


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """After a full disk, a kill or a power cut, the path holds either all of the old bytes or all of the new."""
    target = Path(path).expanduser()
    if target.exists() and not target.is_file():  # a pipe or a device must not be replaced
        target.write_bytes(data)
        return
    target = target.resolve()
    draft = target.with_name(f".treekit-{secrets.token_hex(8)}.tmp")
    try:
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        if draft.exists():
            draft.unlink()
