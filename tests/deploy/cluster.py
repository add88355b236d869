"""A real kube-apiserver on loopback. No controller or node comes with it, so nothing is run."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from tests.support.certificates import Authority
from tests.support.daemon import Daemon, free_port
from tests.support.processes import clean_env
from tests.support.programs import require

TOKEN = "the-administrator"


class Etcd(Daemon):
    stop_signal = signal.SIGKILL

    def start(self):
        self.url, peers = f"http://127.0.0.1:{self.port}", f"http://127.0.0.1:{free_port()}"
        command = [require("etcd"), "--unsafe-no-fsync", "--listen-peer-urls", peers]
        command += ["--listen-client-urls", self.url, "--advertise-client-urls", self.url]
        command += ["--initial-advertise-peer-urls", peers, "--initial-cluster", f"default={peers}"]
        return self.launch(command, lambda: _is_ok(f"{self.url}/health"), cwd=self.log_path.parent)


class ApiServer(Daemon):
    stop_signal = signal.SIGKILL

    def __init__(self, folder, etcd):
        super().__init__(folder / "apiserver.log")
        self.folder, self._etcd = folder, etcd
        self._url = f"https://127.0.0.1:{self.port}"
        self._tls = Authority(folder / "apiserver").issue("apiserver", "127.0.0.1")
        cluster = {"server": self._url, "certificate-authority": str(self._tls["tls_ca_file"])}
        configuration = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": TOKEN}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        self.kubeconfig = folder / "kubeconfig"
        self.kubeconfig.write_text(json.dumps(configuration))
        (folder / "tokens.csv").write_text(f"{TOKEN},admin,admin,system:masters\n")

    def start(self):
        key = self._tls["tls_key_file"]
        options = {
            "etcd-servers": self._etcd.url,
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "secure-port": self.port,
            "endpoint-reconciler-type": "none",
            "tls-cert-file": self._tls["tls_cert_file"],
            "tls-private-key-file": key,
            "token-auth-file": "tokens.csv",
            "service-account-issuer": self._url,
            "service-account-key-file": key,
            "service-account-signing-key-file": key,
            "service-cluster-ip-range": "10.0.0.0/24",
        }
        command = [require("kube-apiserver"), *(f"--{k}={v}" for k, v in options.items())]
        return self.launch(command, lambda: _is_ok(f"{self._url}/readyz"), cwd=self.folder)

    def shell(self, script, stdin=None, **variables):
        """In its folder, with a kubectl that knows no other cluster."""
        path = os.pathsep.join([str(Path(require("kubectl")).parent), os.environ["PATH"]])
        ours = {"PATH": path, "HOME": str(self.folder), "KUBECONFIG": str(self.kubeconfig)}
        return subprocess.run(
            ["sh", "-ec", script],
            input=stdin,
            cwd=self.folder,
            env=clean_env(**ours, **variables),
            capture_output=True,
            text=True,
        )

    def kubectl(self, arguments, document=None):
        """A warning is as bad as an error."""
        done = self.shell(f"kubectl -n crashlab {arguments}", document and json.dumps(document))
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout


def _is_ok(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, headers={"Authorization": f"Bearer {TOKEN}"}, verify=False).is_success
    return False


@contextmanager
def api_server(folder):
    with Etcd(folder / "etcd.log") as etcd, ApiServer(folder, etcd) as server:
        yield server
