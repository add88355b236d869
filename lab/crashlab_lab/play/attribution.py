"""From the event that failed a check to the line of the agent that made the call."""

import json
from contextlib import suppress
from hashlib import sha256
from itertools import islice
from pathlib import Path

from crashlab_kit.text import clipped
from crashlab_lab.masking import Mask
from crashlab_lab.play.notes import Note
from crashlab_reports.results import Attribution

_LINE_CHARS = 240


def evidence_id(*facts: object) -> str:
    return "ev_" + sha256(json.dumps(facts).encode()).hexdigest()[:16]


def _shown(file: Path) -> str:
    """Relative to the working folder where it can be, so that it reads the same on any machine."""
    with suppress(ValueError):
        return file.relative_to(Path.cwd()).as_posix()
    return str(file)


def _snippet(file: Path, first: int, line: int, mask: Mask) -> str | None:
    with suppress(OSError, ValueError):
        if file.is_file():
            with file.open(encoding="utf-8-sig", errors="replace") as source:
                lines = list(islice(source, first - 1, line + 1))
            if len(lines) > line - first:
                # Masked before it is clipped, because half a secret would not be recognised.
                shown = (mask.source(each.rstrip("\n")[: 16 * _LINE_CHARS]) for each in lines)
                return "\n".join(clipped(each, _LINE_CHARS) for each in shown)
    return None


def attribute(evidence: str, site: Note | None, mask: Mask) -> Attribution:
    if site is None:
        return Attribution(evidence_id=evidence)
    if not (site.file and site.line):
        return Attribution(evidence_id=evidence, turn=site.turn, tool_use_id=site.tool_use_id)
    file, first = Path(site.file), max(1, site.line - 1)
    snippet = _snippet(file, first, site.line, mask)
    return Attribution(
        evidence_id=evidence,
        file=_shown(file),
        line=site.line,
        snippet=snippet,
        snippet_start=None if snippet is None else first,
        turn=site.turn,
        tool_use_id=site.tool_use_id,
    )
