"""The mutants, read from the TOML files beside this one. Each file is a kind of agent."""

import shutil
import tomllib
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

ROOT = Path(__file__).parents[2]


class Edit(BaseModel, extra="forbid"):
    what: str
    old: str
    new: str
    likeliest: str | None = None
    """The scenario to run first. It saves time, and cannot change the result."""


class Base(BaseModel, extra="forbid"):
    """A careful example, the options that it is run with, and the edits to make to it."""

    file: Path
    command: list[str] = []
    """Run with --rpc in the file's folder. With none, the file's `agent` is called in-process."""
    suites: list[str] = []
    chain: str = "lab"
    duration: str | None = None
    seed: int = 0
    bugs: dict[str, Edit]
    rewrites: dict[str, Edit]

    @property
    def source(self) -> str:
        return (ROOT / self.file).read_text()

    def copy_into(self, folder: Path, source: str) -> Path:
        """Fills a new folder with the example, and gives the path of its file with this source."""
        shutil.copytree((ROOT / self.file).parent, folder)
        (folder / "node_modules").symlink_to(ROOT / "node_modules")
        path = folder / self.file.name
        path.write_text(source)
        return path


@dataclass(frozen=True)
class Mutant:
    kind: str
    name: str
    is_bug: bool
    base: Base
    edit: Edit

    @property
    def source(self) -> str:
        source = self.base.source
        if (count := source.count(self.edit.old)) != 1:
            raise ValueError(f"{self.name}: its old text is in {self.base.file} {count} times.")
        return source.replace(self.edit.old, self.edit.new)


def mutants() -> list[Mutant]:
    found = []
    for path in sorted(Path(__file__).parent.glob("*.toml")):
        base = Base.model_validate(tomllib.loads(path.read_text()))
        for is_bug, edits in ((True, base.bugs), (False, base.rewrites)):
            found += [Mutant(path.stem, name, is_bug, base, edit) for name, edit in edits.items()]
    return found
