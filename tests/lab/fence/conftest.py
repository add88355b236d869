import pytest


@pytest.fixture(autouse=True)
def home(one_process_lab, tmp_path_factory, monkeypatch):
    """A home of its own, once the server has found anvil in the real one."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(folder))
    return folder


@pytest.fixture
def run_once(lab_run):
    """One run of a command. The result has its entry in results.json as `run`."""

    def run(*arguments):
        done = lab_run("--scenarios", "swap-deep", *arguments)
        assert done.status in (0, 1), done.text
        [done.run] = done.runs
        return done

    return run
