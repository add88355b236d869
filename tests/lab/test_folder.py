"""The folder of results holds one run's files, whole, or no verdict at all."""

import errno
import shlex
import shutil
from pathlib import Path

import pytest

from crashlab_lab.folder import Folder
from tests.lab.scripts import CAREFUL, RECKLESS, command
from tests.support.paths import ROOT

VERDICTS = {"results.json", "junit.xml", "summary.md", "report.html"}
QUICK = ("--suite", "swap", "--agents", "careful")


def files(folder):
    found = (file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
    return {str(file) for file in found if file.parts[0] != ".crashlab-run"}


@pytest.mark.parametrize("baseline", ["out", "out/results.json", "out/../out/results.json"])
def test_a_baseline_is_never_replaced(lab_run, tmp_path, baseline):
    good = lab_run(*command(tmp_path, CAREFUL)).results

    done = lab_run("--baseline", baseline, *command(tmp_path, RECKLESS))

    assert (done.status, done.results) == (2, good)
    assert "would replace its own baseline" in done.text
    assert files(done.folder) & VERDICTS == {"results.json"}


def test_a_baseline_under_another_name_may_stay_in_the_folder(lab_run, tmp_path):
    lab_run(*command(tmp_path, CAREFUL))
    shutil.copy(tmp_path / "out/results.json", tmp_path / "out/baseline.json")
    worse = ("--baseline", "out/baseline.json", *command(tmp_path, RECKLESS))

    assert [lab_run(*worse).status for _ in range(2)] == [1, 1]


@pytest.mark.parametrize(
    "mistake",
    [["--sutie", "swap"], ["--suite", "swop"], ["--market", "anvl"], ["--", "pyhton", "bot.py"]],
)
def test_a_mistyped_command_leaves_no_verdict_and_loses_nothing(lab_run, mistake):
    folder = lab_run(*QUICK).folder
    stored = files(folder) - VERDICTS | {"results.json"}

    for done in (lab_run(*mistake), lab_run(*mistake)):
        assert (done.status, files(folder)) == (2, set())
        assert "The earlier ones are in out/.crashlab-run/previous" in done.text
        assert files(folder / ".crashlab-run/previous") == stored


def test_asking_for_help_takes_nothing_down(lab_run):
    folder = lab_run(*QUICK).folder

    assert lab_run("--help").status == 0
    assert files(folder) > VERDICTS


def test_a_disk_that_fills_leaves_no_verdict(lab_run, monkeypatch):
    lab_run(*QUICK)
    write = Path.write_text

    def until_full(file, *args, **options):
        if file.name == "report.html":
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(file, *args, **options)

    monkeypatch.setattr(Path, "write_text", until_full)
    done = lab_run(*QUICK)

    assert (done.status, files(done.folder)) == (2, set())
    assert "No space left on device" in done.text


def test_a_smaller_run_replaces_a_releases_files_and_no_others(lab_run, tmp_path):
    shutil.copytree(ROOT / "tests/compatibility/releases/0.1.0/results/tools", tmp_path / "out")
    mine = {"notes.md", "reports/q3.json"}
    for name in mine:
        (tmp_path / "out" / name).write_text("{}")

    done = lab_run("--scenarios", "swap-deep", "--agents", "careful")

    assert files(done.folder) == VERDICTS | mine | {done.runs[0]["report"]}
    assert not (done.folder / ".crashlab-run/previous").exists()


@pytest.mark.parametrize("name", sorted(VERDICTS))
def test_another_tools_file_of_the_same_name_stays(lab_run, tmp_path, name):
    (tmp_path / name).write_text('<testsuites name="pytest tests"/>')

    done = lab_run(*QUICK, out=".")

    assert (done.status, f"{name} is not Crashlab's" in done.text) == (2, True)
    assert "pytest" in (tmp_path / name).read_text()


def test_a_second_run_at_once_is_sent_elsewhere(lab_run, tmp_path):
    with Folder(tmp_path / "out").taken(baseline=None):
        done = lab_run(*QUICK)

    assert (done.status, files(done.folder)) == (2, set())
    assert "Another crashlab run is writing to out" in done.text


def test_reproducing_a_failure_keeps_the_report_that_it_came_from(lab_run, tmp_path):
    done = lab_run("--suite", "swap", "--agents", "reckless", out="crashlab-results")
    kept = {done.folder: done.results}
    for _ in range(2):
        words = shlex.split(done.runs[-1]["reproduce"])[2:]
        done = lab_run(*words, out=words[words.index("--out") + 1])
        assert done.folder not in kept and done.runs[-1]["verdict"] == "fail"
        kept[done.folder] = done.results

    assert all((folder / "report.html").exists() for folder in kept)
