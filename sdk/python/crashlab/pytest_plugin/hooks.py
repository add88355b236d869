"""What pytest loads. No lab is started until a marked test is collected."""

import os
import shlex
from collections.abc import Generator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest

from crashlab._client import Client
from crashlab._errors import CrashlabError
from crashlab._models import Scenario
from crashlab.pytest_plugin._cases import PlannedRun, SetupError, plan
from crashlab.pytest_plugin._crash_test import CrashTest
from crashlab.pytest_plugin._lab import open_lab, read_scenario

_LAB = pytest.StashKey[tuple[Client, list[Scenario]] | str]()
_CRASH_TEST = pytest.StashKey[CrashTest]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("crashlab")
    for name, what in (("seed", "The first seed"), ("repeat", "How many seeds")):
        text = f"{what}, in place of each marker's own."
        group.addoption(f"--crashlab-{name}", type=int, metavar="N", help=text)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "crashlab(*suites_scenarios_and_files, task, seed, repeat, policy, market, chain): "
        "make a test for each scenario, twin and seed. The test calls crash_test(agent).",
    )


def _overrides(config: pytest.Config) -> dict[str, int]:
    given = {name: config.getoption(f"crashlab_{name}") for name in ("seed", "repeat")}
    return {name: value for name, value in given.items() if value is not None}


def _lab(config: pytest.Config) -> tuple[Client, list[Scenario]]:
    """One for the session. If it cannot be had, every marked test is told why, after one try."""
    if _LAB not in config.stash:
        stack = ExitStack()
        config.add_cleanup(stack.close)
        try:
            client = stack.enter_context(open_lab())
            config.stash[_LAB] = client, client.list_scenarios()
        except (SetupError, CrashlabError) as error:
            config.stash[_LAB] = f"There is no lab to test in. {error}"
    if isinstance(lab := config.stash[_LAB], str):
        pytest.fail(lab, pytrace=False)
    return lab


def _file_or_name(given: object, folder: Path) -> object:
    if isinstance(given, Path) or (isinstance(given, str) and given.endswith(".toml")):
        return read_scenario(folder / given)
    return given


def _options(marker: pytest.Mark, config: pytest.Config, folder: Path) -> dict[str, Any]:
    """A chain's file is found from the test's folder, or from pytest's if the variable names it."""
    options = {**marker.kwargs, **_overrides(config)}
    if options.get("chain") is None:
        options["chain"], folder = os.getenv("CRASHLAB_CHAIN") or None, config.invocation_params.dir
    if str(options["chain"]).endswith(".toml"):
        options["chain"] = folder / options["chain"]
    return options


def _parameter(case: PlannedRun) -> object:
    reason = case.scenario.skip_reason
    if case.scenario.rpc_only:
        reason = "It tests a bot that signs its own transactions. Use `crashlab run --rpc`."
    return pytest.param(case, id=case.id, marks=[pytest.mark.skip(reason=reason)] if reason else [])


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    marker = metafunc.definition.get_closest_marker("crashlab")
    if marker is None:
        return
    name = metafunc.definition.name
    if "crash_test" not in metafunc.fixturenames:
        if marker in metafunc.definition.own_markers:  # A module's marker is for those that do.
            pytest.fail(f"{name} is marked crashlab, so it must take crash_test.", pytrace=False)
        return
    _, catalogue = _lab(metafunc.config)
    try:
        folder = metafunc.definition.path.parent
        named = [_file_or_name(each, folder) for each in marker.args]
        cases = plan(catalogue, *named, **_options(marker, metafunc.config, folder))
    except SetupError as error:
        raise pytest.fail.Exception(f"The marker of {name}: {error}", pytrace=False) from None
    metafunc.parametrize("crash_test", list(map(_parameter, cases)), indirect=True)


def _reproduction(item: pytest.Item) -> str:
    config = item.config
    target = f"{os.path.relpath(item.path, config.invocation_params.dir)}::"
    options = [f"--crashlab-{name}={value}" for name, value in _overrides(config).items()]
    return shlex.join(["pytest", target + item.nodeid.partition("::")[2], *options])


@pytest.fixture
def crash_test(request: pytest.FixtureRequest) -> CrashTest:
    """Call it with an agent function, in a test marked `crashlab`. It returns the report."""
    item = request.node
    if not hasattr(request, "param"):
        pytest.fail('Mark the test, as with @pytest.mark.crashlab("swap").', pytrace=False)
    client, _ = _lab(request.config)
    made = CrashTest(client, request.param, item.originalname, _reproduction(item))
    item.stash[_CRASH_TEST] = made
    return made


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    try:
        yield
    except CrashlabError as error:
        # Only the lab knows a chain's profile, and so whether a scenario can be staged on it.
        if _CRASH_TEST in item.stash and error.code == "not_on_chain":
            pytest.skip(error.message)
        raise
    if _CRASH_TEST in item.stash and not item.stash[_CRASH_TEST].called:
        pytest.fail("No agent was tested. Call crash_test(agent).", pytrace=False)
