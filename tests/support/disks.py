"""A small disk that a test can fill, seen only by the processes that are started on it."""

import subprocess
from contextlib import contextmanager

from tests.support.programs import require

_HOLD = """
    mv "$0" "$0.before" && mkdir "$0" && mount -t tmpfs -o size="$1"m,mode=700 small "$0"
    cp -a "$0.before/." "$0" && echo mounted && exec cat
"""


class SmallDisk:
    """Takes the place of a folder, with what it held, in a mount namespace that we keep open."""

    def __init__(self, folder, megabytes, **as_owner):
        command = [require("unshare"), "--map-current-user", "--keep-caps", "--mount"]
        command += ["sh", "-ec", _HOLD, folder, str(megabytes)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._holder = subprocess.Popen(command, **pipes, **as_owner)
        assert self._holder.stdout.readline() == b"mounted\n"
        self._as_owner = as_owner
        self.entered = [require("nsenter"), f"--target={self._holder.pid}", "--user", "--mount"]
        """What to put before a command, so that it sees the disk."""
        self.entered.append("--preserve-credentials")
        self._folder = folder

    @contextmanager
    def full(self):
        def on_disk(script):
            command = [*self.entered, "sh", "-c", script, self._folder / "filler"]
            return subprocess.run(command, capture_output=True, text=True, **self._as_owner)

        assert "No space left" in on_disk('LC_ALL=C head -c 500M /dev/zero > "$0"').stderr
        try:
            yield
        finally:
            on_disk('rm "$0"')

    def close(self):
        self._holder.communicate()
