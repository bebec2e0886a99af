"""Runs outside programs."""

import errno
import re
import subprocess
from pathlib import Path

from bitslice_gen.errors import CheckError

_NO_ROOM = re.compile("No space left on device|Disk quota exceeded|File too large|File size limit exceeded")


def run_tool(*command: str | Path, folder: Path | None = None) -> str:
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise CheckError(f"Cannot run {command[0]}: {error.strerror}.") from error
    if done.returncode:
        if no_room := _NO_ROOM.search(done.stderr):
            raise OSError(errno.ENOSPC, no_room[0])  # The scratch folder's fault, and not the code's.
        raise CheckError("\n".join([f"{command[0]} failed:", *done.stderr.splitlines()[:8]]))
    return done.stdout
