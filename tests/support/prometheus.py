"""A real Prometheus on loopback, with one of the shipped configurations at a quicker pace."""

from contextlib import suppress

import httpx
import yaml

from tests.support.daemon import Daemon
from tests.support.paths import ROOT
from tests.support.programs import require

SHIPPED = ROOT / "deploy/prometheus"


def shipped(name):
    return yaml.safe_load((SHIPPED / name).read_text())


def alerts():
    return [rule for group in shipped("alerts.yaml")["groups"] for rule in group["rules"]]


class PrometheusServer(Daemon):
    def __init__(self, folder, configuration):
        super().__init__(folder / "prometheus.log")
        self._folder = folder
        quickened = configuration | {
            "global": {"scrape_interval": "2s", "evaluation_interval": "1s"},
            "rule_files": [str(SHIPPED / name) for name in configuration["rule_files"]],
        }
        (folder / "prometheus.yml").write_text(yaml.safe_dump(quickened))

    def start(self):
        command = [require("prometheus"), "--config.file", "prometheus.yml"]
        command += ["--storage.tsdb.path", "series", f"--web.listen-address=127.0.0.1:{self.port}"]
        return self.launch(command, self._answers, cwd=self._folder)

    def query(self, expression):
        """Each series' labels and value."""
        reply = self._get("/api/v1/query", query=expression)
        assert reply.is_success, (expression, reply.text)
        series = reply.json()["data"]["result"]
        return [(each["metric"], float(each["value"][1])) for each in series]

    def by(self, label, expression):
        return {labels[label]: value for labels, value in self.query(expression)}

    def _get(self, path, **params):
        url = f"http://127.0.0.1:{self.port}{path}"
        return httpx.get(url, params=params, timeout=60, verify=False)

    def _answers(self):
        with suppress(httpx.TransportError):
            return self._get("/-/ready").is_success
        return False
