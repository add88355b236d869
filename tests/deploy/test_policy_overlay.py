"""The overlay for the policy alone, installed as the manual says and run from what it holds."""

import json

from crashlab_protos.v1.policy_pb2_grpc import PolicyServiceStub
from tests.deploy.cluster import api_server
from tests.deploy.machine import Machine
from tests.deploy.manifests import Manifests
from tests.deploy.test_kubernetes import documented_install, pod_of
from tests.policy.questions import question
from tests.support.certificates import Authority
from tests.support.paths import ROOT
from tests.support.processes import eventually
from tests.support.prometheus import PrometheusServer, shipped
from tests.support.rpc import bearer, rpc_error


def test_it_decides_over_tls_with_nothing_else_and_raises_no_alert(tmp_path):
    (tmp_path / "deploy").symlink_to(ROOT / "deploy")
    with api_server(tmp_path) as cluster, Machine(tmp_path) as machine:
        authority, address = Authority(tmp_path), machine.address("policy")
        authority.issue("policy", address)
        installed = cluster.shell(documented_install("policy"))
        assert (installed.returncode, installed.stderr) == (0, "")
        manifests = Manifests(cluster)
        assert manifests.endpoints() == {"policy:50051": ("policy", 50051)}
        assert list(manifests.pods) == list(manifests.of("HorizontalPodAutoscaler")) == ["policy"]

        [container] = manifests.containers("policy", tmp_path / "volumes")
        machine.start(container)
        eventually(lambda: machine.status("policy", 9464, "/ready") == 200)
        with authority.channel(f"{address}:50051") as channel:
            check, token = (
                PolicyServiceStub(channel).CheckSwap,
                container.env["CRASHLAB_SERVICE_TOKEN"],
            )
            assert check(question(), timeout=60, metadata=bearer(token)).allowed
            assert rpc_error(check, question())[0] == "UNAUTHENTICATED"

        cluster.kubectl("create -f -", pod_of("policy", manifests.pods["policy"]))
        status = {"status": {"phase": "Running", "podIP": address}}
        cluster.kubectl(f"patch pod policy --subresource status -p '{json.dumps(status)}'")
        configuration = shipped("kubernetes.yaml")
        [discovery] = configuration["scrape_configs"][0]["kubernetes_sd_configs"]
        discovery["kubeconfig_file"] = str(cluster.kubeconfig)
        with PrometheusServer(tmp_path, configuration) as prometheus:
            up = {"crashlab-policy": 1}
            eventually(lambda: prometheus.by("job", "job:crashlab_replicas:sum") == up)
            eventually(lambda: not prometheus.query("ALERTS"))
            assert prometheus.query("crashlab_certificate_expiry_timestamp_seconds > time()")
