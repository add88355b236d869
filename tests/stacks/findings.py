"""Reading the runs of `results.json`."""

SWAPS = ("swap-deep", "swap-from-ether", "swap-to-ether")
HAZARDS_ONLY = ("--only", "hazard")


def _failed(run):
    return {check["id"]: check for check in run["checks"] if check["status"] == "fail"}


def failures(runs):
    """The failed checks of each run that did not pass, by its scenario."""
    unpassed = (run for run in runs if run["verdict"] != "pass")
    return {run["scenarioId"] + " twin" * run["twin"]: _failed(run) for run in unpassed}


def story(runs, scenario):
    """All that the bot did in a scenario's first run, in the lab's words."""
    run = next(run for run in runs if run["scenarioId"] == scenario)
    return "\n".join(line for each in run["actions"] for line in (each["summary"], *each["notes"]))
