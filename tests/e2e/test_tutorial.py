"""The tutorial, followed block by block as a reader would."""

import re
import shlex
import sys

import pytest

from tests.support.pages import assert_shows
from tests.support.paths import ROOT
from tests.support.processes import crashlab

pytestmark = pytest.mark.slow

BLOCKS = re.findall(r"(?ms)^```(\w+)\n(.*?)^```", (ROOT / "docs/tutorial.md").read_text())


def patched(source, diff):
    before, after = (
        "".join(line[1:] for line in diff.splitlines(keepends=True) if line[0] != other)
        for other in "+-"
    )
    assert source.count(before) == 1
    return source.replace(before, after)


def test_the_bot_works_then_fails_then_passes_the_gate(tmp_path):
    bot, results = tmp_path / "bot.py", []
    for language, text in BLOCKS:
        match language:
            case "python":
                bot.write_text(text)
            case "diff":
                bot.write_text(patched(bot.read_text(), text))
            case "sh":
                _, *words = shlex.split(text.replace("\\\n", ""))
                words[words.index("python")] = sys.executable
                results.append(crashlab(*words, cwd=tmp_path, timeout=280))
                assert results[-1].stdout, results[-1].stderr
            case "text":
                assert_shows(results[-1].stdout, text)
    assert [done.returncode for done in results] == [0, 1, 0]
