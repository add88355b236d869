"""Each overlay, installed by the commands of docs/deployment.md, then run from what it holds."""

import itertools
import json
import re
import shutil
import ssl
import subprocess
from contextlib import ExitStack
from types import SimpleNamespace

import grpc
import pytest

from crashlab_protos.v1.policy_pb2_grpc import PolicyServiceStub
from tests.deploy.cluster import api_server
from tests.deploy.machine import Machine
from tests.deploy.manifests import Manifests, port_number, selects
from tests.policy.questions import question
from tests.support.certificates import Authority
from tests.support.deployment import SERVICES
from tests.support.paths import ROOT
from tests.support.postgres import PostgresServer, database_of, sql
from tests.support.processes import eventually
from tests.support.programs import require
from tests.support.prometheus import PrometheusServer, shipped
from tests.support.redis import RedisServer
from tests.support.rpc import bearer, rpc_error

SERVERS = (*SERVICES, "envoy")
MOUNTED_CA = "/etc/crashlab/database-ca/ca.crt"


def documented_install(overlay):
    section = (ROOT / "docs/deployment.md").read_text().partition(f"\n### {overlay}\n")[2]
    return re.search(r"```sh\n(.*?)```", section, re.DOTALL)[1]


def what_an_operator_brings(site, stack):
    """Certificates as files, and the databases as variables."""
    site.authority = Authority(site.folder)
    site.authority.issue("internal", *map(site.machine.address, SERVERS))
    site.authority.issue("public", site.machine.address("envoy"))
    tls = Authority(site.folder / "databases").issue("server", "127.0.0.1")
    shutil.copy(tls["tls_ca_file"], site.folder / "database-ca.pem")
    site.postgres = stack.enter_context(PostgresServer(site.folder, tls=tls))
    redis = stack.enter_context(RedisServer(site.folder, tls))
    owner_url, site.login = site.postgres.new_database(), site.postgres.new_login()
    site.database = database_of(owner_url)
    verified = f"?sslmode=verify-full&sslrootcert={MOUNTED_CA}"
    return {
        "OWNER_DATABASE_URL": owner_url + verified,
        "DATABASE_URL": site.postgres.url(site.database, site.login) + verified,
        "REDIS_URL": redis.url.replace(str(tls["tls_ca_file"]), MOUNTED_CA),
    }


@pytest.fixture(scope="module", params=["dev", "prod"])
def site(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    (folder / "deploy").symlink_to(ROOT / "deploy")
    with ExitStack() as stack:
        site = SimpleNamespace(folder=folder, overlay=request.param, authority=None)
        site.cluster = stack.enter_context(api_server(folder))
        site.machine = stack.enter_context(Machine(folder))
        if site.overlay == "prod":
            variables = what_an_operator_brings(site, stack)
        else:
            site.postgres, variables = stack.enter_context(PostgresServer(folder)), {}
        installed = site.cluster.shell(documented_install(site.overlay), **variables)
        assert (installed.returncode, installed.stderr) == (0, "")
        site.manifests = Manifests(site.cluster)
        yield site


@pytest.fixture(scope="module")
def containers(site):
    """Every pod, running and ready. Gives the main container of each."""
    machine, manifests = site.machine, site.manifests
    for name, (pod, port) in manifests.endpoints().items():
        machine.names[name] = f"{machine.address(pod)}:{port}"
    pods = {name: manifests.containers(name, site.folder / "volumes") for name in manifests.pods}
    if site.overlay == "dev":
        machine.stand_in_for_image(site.postgres, pods.pop("postgres")[0].env)
    machine.run(*pods.pop("migrate"))
    if site.overlay == "prod":
        roles = f"{site.database}_account, {site.database}_lookup"
        sql(site.postgres.url(), f"GRANT {roles} TO {site.login}")
    for *preparations, main in pods.values():
        for container in preparations:
            machine.run(container)
        machine.start(main)
    for pod, kind in itertools.product(SERVERS, ("startup", "liveness", "readiness")):
        eventually(lambda: probed(site, pod, kind) == 200)  # noqa: B023
    return {name: each[-1] for name, each in pods.items()}


def probed(site, name, kind):
    pod = site.manifests.pods[name]
    probe = pod["spec"]["containers"][0][f"{kind}Probe"]["httpGet"]
    return site.machine.status(name, port_number(pod, probe["port"]), probe["path"])


def pod_of(name, template):
    pod = {"apiVersion": "v1", "kind": "Pod", **json.loads(json.dumps(template))}
    pod["metadata"]["name"] = name
    if name == "postgres":  # Its controller would add this.
        pod["spec"]["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    return pod


def test_the_restricted_level_admits_every_pod_and_no_laxer_one(site):
    pods = [pod_of(*each) for each in site.manifests.pods.items()]
    listed = {"apiVersion": "v1", "kind": "List", "items": pods}
    site.cluster.kubectl("create --dry-run=server -f -", listed)

    del pods[0]["spec"]["securityContext"]
    refused = site.cluster.shell("kubectl -n crashlab create -f -", json.dumps(pods[0]))
    assert 'violates PodSecurity "restricted' in refused.stderr


def test_every_server_is_scaled_guarded_and_given_time_to_drain(site, containers):
    manifests = site.manifests
    for name in SERVERS:
        pod = manifests.pods[name]
        assert (
            manifests.of("HorizontalPodAutoscaler")[name]["spec"]["scaleTargetRef"]["name"] == name
        )
        budget = manifests.of("PodDisruptionBudget")[name]["spec"]["selector"]
        chosen = [n for n, p in manifests.pods.items() if selects(budget, p["metadata"]["labels"])]
        assert chosen == [name]
        assert pod["spec"]["containers"][0]["resources"]["requests"].keys() == {"cpu", "memory"}
    for name in SERVICES:
        env, spec = containers[name].env, manifests.pods[name]["spec"]
        stop_s = int(env["CRASHLAB_DRAIN_SECONDS"]) + int(env["CRASHLAB_GRACE_SECONDS"])
        assert stop_s < spec["terminationGracePeriodSeconds"]


def test_kustomize_builds_it_with_no_secret_inside(site):
    command = [require("kustomize"), "build", ROOT / "deploy/kubernetes" / site.overlay]
    built = subprocess.run(command, capture_output=True, text=True)
    assert (built.returncode, built.stderr) == (0, "")
    assert "secretKeyRef" in built.stdout and "kind: Secret" not in built.stdout


def test_the_network_policies_allow_the_calls_that_are_made_and_no_other(site):
    manifests = site.manifests
    allowed = {
        (caller, callee)
        for caller in manifests.pods
        for callee, port in manifests.endpoints().values()
        if manifests.allows(caller, callee, port)
    }
    needed = {("envoy", "gateway"), ("envoy", "policy"), ("gateway", "runs")}
    needed |= {("runs", "market"), ("runs", "policy")}
    if site.overlay == "dev":
        needed |= {
            ("runs", "postgres"),
            ("migrate", "postgres"),
            ("gateway", "redis"),
            ("runs", "redis"),
        }
    assert allowed == needed


def test_the_containers_serve_a_run_and_a_decision(site, containers):
    machine, envoy = site.machine, containers["envoy"]
    assert machine.run(envoy, [*envoy.command, "--mode", "validate"]).endswith("OK")
    if site.authority:
        trust = ssl.create_default_context(cafile=site.authority.file)
        url, options = f"https://{machine.names['envoy:443']}", {"verify": trust}
    else:
        url, options = f"http://{machine.names['envoy:80']}", {}
    assert machine.play_a_run(containers["runs"], url, **options) == "passed"

    connect = site.authority.channel if site.authority else grpc.insecure_channel
    with connect(machine.names["policy-api:50051"]) as channel:
        check = PolicyServiceStub(channel).CheckSwap
        token = bearer(containers["policy"].env["CRASHLAB_SERVICE_TOKEN"])
        assert check(question(), timeout=60, metadata=token).allowed
        assert rpc_error(check, question())[0] == "UNAUTHENTICATED"


def test_prometheus_finds_every_pod_and_every_dependency_is_up(site, containers):
    for name in containers:
        site.cluster.kubectl("create -f -", pod_of(name, site.manifests.pods[name]))
        status = {"status": {"phase": "Running", "podIP": site.machine.address(name)}}
        site.cluster.kubectl(f"patch pod {name} --subresource status -p '{json.dumps(status)}'")
    configuration = shipped("kubernetes.yaml")
    [discovery] = configuration["scrape_configs"][0]["kubernetes_sd_configs"]
    discovery["kubeconfig_file"] = str(site.cluster.kubeconfig)

    with PrometheusServer(site.folder, configuration) as prometheus:
        expected = {f"crashlab-{name}": 1 for name in SERVERS}
        eventually(lambda: prometheus.by("job", "sum by (job) (up)") == expected)
        well = dict.fromkeys(["runs", "market", "policy", "database", "disk"], 1)
        eventually(lambda: prometheus.by("dependency", "crashlab_dependency_up") == well)
        eventually(lambda: prometheus.query("crashlab_rate_limit_store_up == 1"))


def test_envoys_hook_turns_it_unready_while_it_goes_on_serving(site, containers):
    hook = site.manifests.pods["envoy"]["spec"]["containers"][0]["lifecycle"]["preStop"]
    site.machine.spawn(containers["envoy"], hook["exec"]["command"])
    eventually(lambda: probed(site, "envoy", "readiness") == 503)
    assert probed(site, "envoy", "liveness") == 200
