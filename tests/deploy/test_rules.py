import re
import subprocess

from prometheus_client.metrics import MetricWrapperBase

from crashlab_kit.telemetry import metrics
from tests.support.programs import require
from tests.support.prometheus import SHIPPED, alerts, shipped

DOCS = SHIPPED.parents[1] / "docs"


def test_promtool_passes_the_rules_and_their_tests():
    for arguments in (["check", "config", "compose.yaml"], ["test", "rules", "alerts.test.yaml"]):
        command = [require("promtool"), *arguments]
        done = subprocess.run(command, cwd=SHIPPED, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_each_alert_is_seen_to_fire_and_has_its_entry_in_the_runbook():
    names = [alert["alert"] for alert in alerts()]
    cases = [case for t in shipped("alerts.test.yaml")["tests"] for case in t["alert_rule_test"]]
    assert {case["alertname"] for case in cases if "exp_alerts" in case} == set(names)
    assert re.findall(r"^## (Crashlab\w+)$", (DOCS / "runbook.md").read_text(), re.M) == names
    for alert in alerts():
        link = "{{ $externalLabels.runbook }}#" + alert["alert"].lower()
        assert alert["annotations"]["runbook_url"] == link
    for name in ("compose.yaml", "kubernetes.yaml"):
        assert shipped(name)["global"]["external_labels"]["runbook"].startswith("http")


def test_every_metric_is_documented_and_on_a_dashboard():
    page = (DOCS / "observability.md").read_text()
    boards = "".join(path.read_text() for path in (SHIPPED.parent / "grafana").iterdir())
    declared = [each for each in vars(metrics).values() if isinstance(each, MetricWrapperBase)]
    names = [family.name for each in declared for family in each.describe()]
    assert [name for name in names if name not in page or name not in boards] == []
