from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from crashlab_cli.options import with_settings
from crashlab_cli.terminal import Exit, fail, out, utc_minute
from crashlab_kit.errors import StartupError
from crashlab_kit.text import one_line
from crashlab_policy.settings import StoreSettings

policy = typer.Typer(help="Test a policy file before it guards money.", no_args_is_help=True)
app = typer.Typer()
app.add_typer(policy, name="policy")

_File = Annotated[Path, typer.Argument(help="The policy file.")]
_CHANGES = {True: "now allowed", False: "now refused", None: "cannot tell"}


def _say(line: str, style: str | None = None) -> None:
    out.print(one_line(line), style=style, soft_wrap=True)


@policy.command()
def test(
    file: _File,
    cases: Annotated[list[Path], typer.Argument(help="Files of cases.")],
    junit: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the results here as JUnit XML.")
    ] = None,
) -> None:
    """Run your cases against a policy file, with no node and no database.

    Exit status: 0 all passed, 1 a case failed, 2 a file has a mistake.
    """
    from crashlab_host.policy_files import junit_xml, run_policy_cases

    if junit and junit.suffix.lower() == ".toml":
        fail(f"--junit would overwrite {junit}. Give it a name of its own.", Exit.WRONG_CALL)
    try:
        if junit:  # An earlier pass must not outlive a mistake in the files.
            junit.unlink(missing_ok=True)
        tested = run_policy_cases(file, cases)
        if junit:
            junit.parent.mkdir(parents=True, exist_ok=True)
            junit.write_text(junit_xml(tested), "utf-8")
    except StartupError as error:
        fail(str(error), Exit.WRONG_CALL)
    except OSError as error:
        fail(f"{junit} was not written: {error.strerror}.", Exit.WRONG_CALL)
    for name, problem in tested.results:
        _say(f"FAIL  {name}: {problem}" if problem else f"ok    {name}", problem and "red")
    passed = sum(not each.problem for each in tested.results)
    _say(f"{passed} of {len(tested.results)} passed under {tested.label}, digest {tested.digest}")
    raise typer.Exit(Exit.OK if passed == len(tested.results) else Exit.AGENT_FAILED)


@policy.command()
@with_settings
def replay(file: _File, *, store: StoreSettings) -> None:
    """Show which of Authorize's stored decisions a new version would change. Nothing is written."""
    from crashlab_host.policy_files import replay_decisions

    counts = Counter[str]()
    try:
        for each in replay_decisions(file, store):
            same = each.is_allowed == each.was_allowed
            counts[change := "unchanged" if same else _CHANGES[each.is_allowed]] += 1
            if not same:
                was = "" if each.is_allowed is False else "Was: "
                when, reason = utc_minute(each.decided_at_ms), each.refusal or "allowed"
                _say(f"{when}  {each.decision_id}  {change}  {was}{reason}")
    except StartupError as error:
        fail(str(error), Exit.WRONG_CALL)
    if not counts:
        fail(f"The store holds no decision under the name in {file}.", Exit.WRONG_CALL)
    kinds = (f"{counts[kind]} {kind}" for kind in ("unchanged", *_CHANGES.values()))
    _say(f"{counts.total()} decisions: {', '.join(kinds)}")
