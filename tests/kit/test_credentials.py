"""What a service asks of its callers and of its peers, and changing that while it runs."""

from itertools import pairwise

import pytest
from pydantic import ValidationError

from crashlab_host.grpc_callers import gate_for
from crashlab_host.wiring import Configuration
from crashlab_kit.errors import StartupError
from crashlab_kit.grpc.tls import client_files, server_credentials
from crashlab_kit.settings import ProcessSettings, TrustSettings
from tests.kit.replicas import outcome, read, until
from tests.support.certificates import Authority
from tests.support.processes import crashlab

OLD, NEW = "old-" * 8, "new-" * 8


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)


def gate(service, host, **trust):
    """Nothing is bound here, whatever the host."""
    process = ProcessSettings(host=host)
    return gate_for(service, Configuration(process=process, trust=TrustSettings(**trust)))


@pytest.mark.parametrize("service", ["market", "runs"])
def test_beyond_loopback_takes_a_credential_or_a_waiver(service, authority):
    any_client = authority.issue("ours", "ours.test")
    for host in ("0.0.0.0", "::", "", "192.0.2.1", "localhost.example.com"):
        for not_enough in ({}, any_client):
            with pytest.raises(StartupError, match="without a credential"):
                gate(service, host, **not_enough)
        assert gate(service, host, allow_unauthenticated=True).is_open
        assert not gate(service, host, service_token=NEW, allow_unauthenticated=True).is_open
        assert not gate(service, host, **any_client, service_names="ours.test").is_open
    assert all(gate(service, host).is_open for host in ("127.0.0.1", "::1", "localhost"))


def test_the_command_refuses_before_it_listens():
    # Only the plain spellings count as loopback, so this one is refused yet could expose nothing.
    ended = crashlab("serve", "market", "--host", "127.1")
    assert ended.returncode == 2
    assert "CRASHLAB_SERVICE_TOKEN" in ended.stderr
    assert "Traceback" not in ended.stderr


async def test_a_token_can_be_changed_without_a_gap(fleet):
    async def call(sent, accepted):
        replica = await fleet.start(TrustSettings(service_token=accepted))
        stub = await fleet.connect(replica, trust=TrustSettings(service_token=sent))
        return await outcome(read(stub))

    steps = [OLD, f"{OLD},{NEW}", f"{NEW},{OLD}", f"{NEW}\n"]
    for before, after in pairwise(steps):
        assert (await call(before, after), await call(after, before)) == ("ok", "ok")
    # Our own misconfiguration must not reach a user as a 401.
    assert (await call(OLD, NEW), await call(None, NEW)) == ("unavailable", "unavailable")


async def test_a_peers_certificate_must_be_for_its_name_and_from_our_authority(fleet, tmp_path):
    ours, other = Authority(tmp_path / "ours"), Authority(tmp_path / "other")

    async def resolve(_host):
        return {"127.0.0.1"}

    async def call(serving):
        replica = await fleet.start(serving)
        trust = TrustSettings(tls_ca_file=ours.file, service_token=NEW)
        stub = await fleet.connect(f"runs.test:{replica.port}", trust=trust, resolve=resolve)
        return await outcome(read(stub)), replica.calls

    one_way = {"tls_client_ca_file": None}
    assert await call(ours.trust("right", "runs.test", **one_way)) == ("ok", 1)
    assert await call(ours.trust("misnamed", "market.test", **one_way)) == ("unavailable", 0)
    assert await call(other.trust("foreign", "runs.test", **one_way)) == ("unavailable", 0)
    assert await call(TrustSettings()) == ("unavailable", 0)


async def test_renewed_files_are_taken_up_at_both_ends(fleet, tmp_path, authority):
    def issue(authority):
        server = authority.trust("server", "127.0.0.1", service_names="gateway.test")
        return server, authority.trust("client", "gateway.test")

    serving, calling = issue(authority)
    replica = await fleet.start(serving)
    veteran = await fleet.connect(replica, trust=calling)

    serving.tls_key_file.write_text("half writ")
    assert await outcome(read(await fleet.connect(replica, trust=calling))) == "ok"

    issue(Authority(tmp_path))
    assert await outcome(read(await fleet.connect(replica, trust=calling))) == "ok"

    # This replica has never known the first authority.
    await replica.stop()
    restarted = await fleet.start(serving, grpc_port=replica.port)
    await until(lambda: restarted.calls, doing=lambda: outcome(read(veteran)))


def test_bad_files_are_named(authority, tmp_path):
    files, others = authority.issue("ours", "a.test"), authority.issue("others", "b.test")
    (junk := tmp_path / "junk.pem").write_text("not PEM")
    for use, changes, complaint in [
        (server_credentials, {"tls_key_file": others["tls_key_file"]}, "its own unencrypted key"),
        (server_credentials, {"tls_cert_file": junk}, "junk.pem"),
        (server_credentials, {"tls_client_ca_file": junk}, "--tls-client-ca-file: .*junk.pem"),
        (client_files, {"tls_ca_file": junk}, "--tls-ca-file: .*junk.pem"),
    ]:
        with pytest.raises(StartupError, match=complaint):
            use(TrustSettings(**files | changes))


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"service_token": "hunter2"}, "16 or more"),
        ({"service_token": f"{NEW},hunter2"}, "16 or more"),
        ({"service_token": " , "}, "16 or more"),
        ({"tls_cert_file": __file__}, "go together"),
        ({"tls_client_ca_file": __file__}, "needs --tls-cert-file"),
        ({"service_names": "ours.test"}, "needs --tls-client-ca-file"),
    ],
)
def test_settings_that_would_only_look_safe_are_refused(settings, complaint):
    with pytest.raises(ValidationError, match=complaint) as caught:
        TrustSettings(**settings)
    assert "hunter2" not in str(caught.value)
