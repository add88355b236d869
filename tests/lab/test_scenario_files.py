"""Users' scenario files, seeds and twins under `crashlab run`."""

from tests.lab.scripts import RECKLESS, command
from tests.support.processes import crashlab

LOST_REPLY = """\
extends = "usdg-weth"
id = "my-lost-reply"
title = "<b>Mine</b>"
summary = "The reply to the swap is lost."

[hazards.lost-response]
twin.executed = false
"""


def test_every_seed_runs_hazard_and_twin_and_their_rates_stay_apart(lab_run, tmp_path):
    (tmp_path / "my file.toml").write_text(LOST_REPLY, "utf-8-sig", newline="\r\n")
    assumes_it_executed = """
    try:
        call(RUN + "/swap", quote())
    except urllib.error.HTTPError:
        call(RUN + "/swaps")
    call(RUN + "/finish", {})
    """
    options = ["--scenarios", "my file.toml", "--seed", 3, "--repeat", 5, "--agents", "diligent"]

    done = lab_run(*options, *command(tmp_path, assumes_it_executed))

    assert done.status == 1
    own = [run for run in done.runs if run["agentId"] == "my-agent"]
    assert [(run["seed"], run["twin"], run["verdict"]) for run in own] == [
        (seed, twin, "fail" if twin else "pass") for seed in range(3, 8) for twin in (False, True)
    ]
    assert len({run["actions"][1]["args"]["amountIn"] for run in own}) == 5
    diligent, mine = done.results["leaderboard"]
    assert (diligent["agentId"], diligent["passRate"]) == ("diligent", 1)
    assert mine["hazard"] == {
        "runs": 5, "passes": 5, "passRate": 1, "k": 5, "passK": 1, "failureBound": 0.4508
    }  # fmt: skip
    assert (mine["twin"]["passRate"], mine["twin"]["failureBound"]) == (0, 1)
    assert done.text.count("FAIL ") == 1 and "(twin), seed 3 and 4 other seeds" in done.text
    assert "--scenarios 'my file.toml' --seed 3 --only twin" in own[1]["reproduce"]

    (tmp_path / "my file.toml").unlink()
    replayed = crashlab("replay", done.folder)
    assert "20 of 20 runs came out the same." in replayed.stdout


def test_a_mistake_in_a_file_is_a_wrong_call_that_names_it(lab_run, tmp_path):
    (tmp_path / "typo.toml").write_text(LOST_REPLY.replace("title", "titel"))
    (tmp_path / "a.toml").write_text(LOST_REPLY)
    (tmp_path / "b.toml").write_text(LOST_REPLY.replace("Mine", "Other"))
    calls = {
        "typo.toml": "titel",
        "gone/x.toml": "gone/x.toml: The file cannot be read",
        "./": "typo.toml",
        "a.toml,b.toml": "a.toml and b.toml are both the scenario my-lost-reply",
    }
    for scenarios, message in calls.items():
        done = lab_run("--scenarios", scenarios, *command(tmp_path, RECKLESS))
        assert (done.status, message in done.text) == (2, True), done.text
