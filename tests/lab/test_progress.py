from crashlab_cli.display import progress
from crashlab_reports.results import Run, Skip


def test_a_log_gets_a_line_every_half_minute_and_one_at_the_end(capsys):
    now_s = 0
    with progress(70, lambda: now_s) as on_done:
        for _ in range(70):
            now_s += 1
            on_done(Run(agent_id="mine", scenario_id="swap-deep", verdict="pass"))

    lines = capsys.readouterr().err.splitlines()
    assert lines == [f"{done}/70 runs, 0 not passed" for done in (30, 60, 70)]


def test_nothing_is_logged_when_nothing_ran(capsys):
    with progress(1) as on_done:
        on_done(Skip(agent_id="mine", scenario_id="rh-usdg-weth", reason="No fork."))

    assert capsys.readouterr().err == ""
