"""What `crashlab policy` does: testing a policy file, and replaying stored decisions under one."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from crashlab_kit.clock import wall_clock_ms
from crashlab_kit.documents import DocumentError
from crashlab_kit.errors import ServiceError, StartupError
from crashlab_kit.text import printable
from crashlab_policy.cases import CasesFile, Result, run_cases
from crashlab_policy.files import read_toml
from crashlab_policy.policy_file import PolicyFile
from crashlab_policy.settings import StoreSettings


class Tested(NamedTuple):
    label: str
    digest: str
    results: list[Result]


def run_policy_cases(policy_path: Path, case_paths: Sequence[Path]) -> Tested:
    file, results = read_toml(policy_path, PolicyFile), list[Result]()
    for path in case_paths:
        try:
            results += run_cases(file, read_toml(path, CasesFile))
        except DocumentError as error:
            raise StartupError(f"{path}: {error}") from error
    return Tested(f"{file.name}@{file.version}", file.policy.digest, results)


def junit_xml(tested: Tested) -> str:
    label, failures = printable(tested.label), sum(bool(each.problem) for each in tested.results)
    totals = {"tests": str(len(tested.results)), "failures": str(failures)}
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals, name=label)
    SubElement(SubElement(suite, "properties"), "property", name="digest", value=tested.digest)
    for name, problem in tested.results:
        case = SubElement(suite, "testcase", classname=label, name=printable(name))
        if problem:
            SubElement(case, "failure", message=printable(problem))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'


class Comparison(NamedTuple):
    decision_id: str
    decided_at_ms: int
    was_allowed: bool
    is_allowed: bool | None
    """None where the record does not hold enough to tell."""
    refusal: str
    """The new one, or else the old one."""


def replay_decisions(policy_path: Path, settings: StoreSettings) -> Iterator[Comparison]:
    from crashlab_policy.authorize.replay import replay
    from crashlab_policy.authorize.store import open_store

    policy = read_toml(policy_path, PolicyFile).policy
    if not policy.chains:
        raise StartupError(f"{policy_path}: Authorize needs a policy that names its chains.")
    with open_store(settings, wall_clock_ms, create=False) as store:
        try:
            for stored, new in replay(policy, store.history(policy.name)):
                old = stored.response
                is_allowed = None if new is None else not new.failed
                refusal = (new and new.refusal) or old.refusal
                yield Comparison(
                    old.decision_id, stored.decided_at_ms, old.allowed, is_allowed, refusal
                )
        except ServiceError as error:
            raise StartupError(error.message) from error
