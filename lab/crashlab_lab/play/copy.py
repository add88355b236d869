"""A throwaway copy of a bot's folder, in which all that is big, or not its own, is only a link.

The copy keeps each file's whole path under a new root. So `../common` and a `node_modules` further
up are found as before, and taking that root off any path gives the real one.
"""

import os
import shutil
import stat
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from crashlab_lab.env_files import env_files, with_values

SCRATCH_PREFIX = "crashlab-run-"

_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".sh", ".rb")
_PROJECT_FILES = ("package.json", "pyproject.toml", "requirements.txt")
_DEPENDENCIES = (
    *("node_modules", ".yarn", ".pnpm-store", "site-packages", "dist-packages", ".tox"),
    *("__pycache__", ".mypy_cache", ".ruff_cache", ".pytest_cache"),
    *(".git", ".hg", ".svn", "crashlab-results"),
)
_CACHES = (".cache", ".npm", "Library/Caches")
"""In the home folder. They hold no state, and `npx` or `uv run` must write to them."""

_MOST_ENTRIES = 1_000
_MOST_BYTES = 64 * 1024 * 1024
_MOST_NEIGHBOURS = 200
_SMALL_ENTRIES, _SMALL_BYTES = 16, 256 * 1024


def _entries(folder: Path, most: int) -> list[Path] | None:
    """None if there are more, or if they cannot be listed."""
    with suppress(OSError), os.scandir(folder) as scan:
        found = [Path(entry) for entry in islice(scan, most + 1)]
        if len(found) <= most:
            return sorted(each for each in found if not each.name.startswith(SCRATCH_PREFIX))
    return None


def _is_dependency(folder: Path) -> bool:
    marks = ("pyvenv.cfg", "conda-meta")
    return folder.name in _DEPENDENCIES or any(os.access(folder / mark, os.F_OK) for mark in marks)


def _size(path: Path) -> int | None:
    """None for all but a readable file."""
    with suppress(OSError):
        if path.is_file() and os.access(path, os.R_OK):
            return path.stat().st_size
    return None


def _is_private(path: Path) -> bool:
    with suppress(OSError):
        return not path.stat().st_mode & (stat.S_IRGRP | stat.S_IROTH)
    return True


def scripts_in(command: Sequence[str]) -> Iterator[Path]:
    for word in command:
        if word.endswith(_SCRIPTS) and _size(Path(word)) is not None:
            script = Path(word).resolve()
            if not any(map(_is_dependency, script.parents)):
                yield script


def bot_folders(command: Sequence[str]) -> list[Path]:
    """The working folder, and the project of each script that lies outside it."""
    folders = [Path.cwd()]
    for script in scripts_in(command):
        if not script.is_relative_to(folders[0]):
            above = (each for each in script.parents if not Path.home().is_relative_to(each))
            projects = (each for each in above if any((each / n).exists() for n in _PROJECT_FILES))
            folders.append(next(projects, script.parent))
    return list(dict.fromkeys(folders))


@dataclass(frozen=True)
class Copy:
    root: Path

    def of(self, real: Path) -> Path:
        return self.root / real.relative_to(real.anchor)

    def real(self, text: str) -> str:
        return text.replace(str(self.root), "")


class Plan:
    """What to copy and what to link. It is made once, and carried out for each run."""

    def __init__(self, command: Sequence[str]) -> None:
        self._folders: set[Path] = set()
        self._files: set[Path] = set()
        self._others: set[Path] = set()
        self._entries_left, self._bytes_left = _MOST_ENTRIES, _MOST_BYTES
        self._own = bot_folders(command)
        self._env_files = [each.absolute() for each in env_files(self._own, command)]
        self.home = Path.home().resolve()
        # A bot's state most likely lies beside its script, so those folders are served first.
        starts = [*(script.parent for script in scripts_in(command)), *self._own]
        self._take_breadth_first(starts)
        self._take_home()
        for start in [*starts, self.home]:
            for folder in (start, *start.parents):
                self._take_neighbours(folder)
        self._others -= self._folders | self._files

    def _take(self, folder: Path, entries: Sequence[Path], largest_bytes: int) -> None:
        self._folders.add(folder)
        self._others.update(entries)
        # A linked script stays a link, because its imports are relative to where it really is.
        files = (e for e in entries if not (e.suffix in _SCRIPTS and e.is_symlink()))
        sizes = ((size, file) for file in files if (size := _size(file)) is not None)
        for size, file in sorted(sizes):
            if size <= min(largest_bytes, self._bytes_left) and not self._links_within(file):
                self._files.add(file)
                self._bytes_left -= size

    def _links_within(self, path: Path) -> bool:
        return path.is_symlink() and any(map(path.resolve().is_relative_to, self._own))

    def _take_breadth_first(self, starts: Sequence[Path]) -> None:
        waiting = deque(starts)
        while waiting:
            folder = waiting.popleft()
            if folder in self._folders or self.home.is_relative_to(folder):
                continue
            if (entries := _entries(folder, self._entries_left)) is not None:
                self._entries_left -= len(entries)
                self._take(folder, entries, _MOST_BYTES)
                inner = (each for each in entries if os.path.isdir(each) and not each.is_symlink())  # noqa: PTH112
                waiting += (each for each in inner if not _is_dependency(each))

    def _take_home(self) -> None:
        """Its small files and small folders, since a bot may keep its state in one of them.

        What only its owner may read is likely a credential, and no second copy is made of that.
        """

        def take(folder: Path, entries: Sequence[Path], largest_bytes: int) -> None:
            self._take(folder, [each for each in entries if not _is_private(each)], largest_bytes)
            self._others.update(entries)

        works_here = self.home in self._own
        entries = _entries(self.home, _MOST_ENTRIES) or []
        take(self.home, entries, _MOST_BYTES // 16 if works_here else _SMALL_BYTES)
        for folder in entries:
            is_candidate = (works_here or folder.name.startswith(".")) and not folder.is_symlink()
            is_spared = folder.name in _CACHES or _is_private(folder) or _is_dependency(folder)
            if is_candidate and not (is_spared or folder in self._folders):
                inner = _entries(folder, _SMALL_ENTRIES)
                if inner is not None and all(_size(each) is not None for each in inner):
                    take(folder, inner, _SMALL_BYTES)

    def _take_neighbours(self, folder: Path) -> None:
        """Makes it a real folder of links. Among very many, only the usual ones are made."""
        if folder in self._folders:
            return
        self._folders.add(folder)
        entries = _entries(folder, 50 * _MOST_ENTRIES if folder in self._own else _MOST_NEIGHBOURS)
        usual = (
            folder / name for name in (*_PROJECT_FILES, "node_modules", "tsconfig.json", ".env")
        )
        self._others.update(entries or (each for each in usual if os.access(each, os.F_OK)))
        if folder in self._own:
            self._files.update(
                each for each in entries or () if each.suffix in _SCRIPTS and not each.is_symlink()
            )

    def carry_out(self, root: Path, variables: Mapping[str, str]) -> Copy:
        """`variables` are the run's own, such as its key."""
        copy = Copy(root)
        for folder in sorted(self._folders):
            copy.of(folder).mkdir(parents=True, exist_ok=True)
        for file in self._files:
            with suppress(FileNotFoundError):  # The bot's live twin may be at work in there.
                shutil.copy2(file, copy.of(file))
        for other in self._others:
            target = copy.of(other.resolve()) if self._links_within(other) else other
            copy.of(other).symlink_to(target)
        # Many loaders let the file override the environment, and the bot would use its real key.
        for file in map(copy.of, self._env_files):
            with suppress(OSError):
                before = file.read_bytes()
                after = with_values(before, variables)
                if after != before and file.parent.resolve().is_relative_to(root):
                    file.unlink()  # It may be a link to the real one.
                    file.write_bytes(after)
        return copy

    def redirected(self, copy: Copy, text: str) -> str:
        """For an argument or a variable: a full path into the bot's folders goes to the copy."""
        name, equals, value = text.partition("=") if text.startswith("-") else ("", "", text)
        if value.startswith("/") and os.pathsep not in value:
            path = Path(os.path.realpath(Path(value).parent), Path(value).name)
            is_copied = path in self._folders or path.parent in self._folders
            if is_copied and any(map(path.is_relative_to, self._own)):
                return f"{name}{equals}{copy.of(path)}"
        return text

    @property
    def caches(self) -> list[Path]:
        """The real folders that a bot may write to. One that holds the bot itself is not."""
        found = (self.home / name for name in _CACHES if os.access(self.home / name, os.W_OK))
        return [each for each in found if not any(own.is_relative_to(each) for own in self._own)]
