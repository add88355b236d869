"""The parent of a user's command. It outlives the lab, so that the command does not.

It runs as a script, once for each run, and so imports little. Its standard input is a socket to the
lab, which brings one order and takes one answer. Any byte more asks the command to end. When the
lab closes that socket or dies, or the command exits, the keeper kills every process that the
command started.
"""

import ctypes
import marshal
import os
import signal
import sys
from _thread import start_new_thread

_PR_SET_CHILD_SUBREAPER = 36


def _has_children() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _kill_descendants(mark: str) -> None:
    """Linux hands orphans to the keeper. Elsewhere they are known by a variable's value."""
    if sys.platform == "linux" and not _has_children():
        return
    import contextlib

    import psutil

    def find() -> list[psutil.Process]:
        found = psutil.Process().children(recursive=True)
        if sys.platform != "linux":
            everyone = psutil.process_iter(["environ"])
            found += [each for each in everyone if mark in (each.info["environ"] or {}).values()]
        return found

    while found := find():
        # All are stopped first, so that none reacts to the death of another.
        for end in (psutil.Process.suspend, psutil.Process.kill):
            for process in found:
                with contextlib.suppress(psutil.Error):
                    end(process)
        psutil.wait_procs(found, timeout=0.01)
        _has_children()


def _run(command: list[str], variables: dict[str, str], folder: str) -> int:
    os.chdir(folder)
    os.environ["PATH"] = variables.get("PATH", os.defpath)
    child = os.posix_spawnp(
        command[0],
        command,
        variables,
        file_actions=[(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)],
        setpgroup=0,
        setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),  # Python ignores these, and that is inherited.
    )

    def kill_when_the_lab_is_done() -> None:
        try:
            while os.read(0, 1):
                os.killpg(child, signal.SIGTERM)
        finally:
            os.kill(child, signal.SIGKILL)

    start_new_thread(kill_when_the_lab_is_done, ())
    while (ended := os.wait())[0] != child:
        pass
    return os.waitstatus_to_exitcode(ended[1])


def main() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(*map(ctypes.c_ulong, (_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)))
    command, variables, folder, scratch, sys.path = marshal.load(sys.stdin.buffer)
    answer: int | str
    try:
        answer = _run(command, variables, folder)
    except OSError as error:
        answer = str(error.strerror)
    _kill_descendants(mark=variables["CRASHLAB_SITES_FILE"])
    try:
        os.write(0, marshal.dumps(answer))
    except OSError:  # The lab is dead, and cannot remove its copy of the bot's files.
        import shutil

        shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)


if __name__ == "__main__":
    main()
