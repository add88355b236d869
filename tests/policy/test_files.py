"""The operator's files: named policies, and the teams that may call."""

import json

import pytest
from prometheus_client import REGISTRY

from crashlab_kit.errors import Code, ServiceError, StartupError
from crashlab_kit.grpc.admission import Caller, current_caller, token_digest
from crashlab_policy.folder import PolicyFolder
from crashlab_policy.service import PolicyService
from crashlab_policy.settings import PolicySettings
from crashlab_policy.teams import admitted_callers
from crashlab_protos.v1.policy_pb2 import CheckSwapsRequest, CheckTransactionRequest
from tests.policy.questions import DATA, by_name, failed, question, quote

DIGEST = token_digest("a token")
PAYMENTS = f'[callers.payments]\ntoken_sha256 = ["{DIGEST}"]\n'


def toml(**changes):
    keys = DATA["question"]["policy"] | {"name": "desk"} | changes
    return "".join(f"{k} = {json.dumps(v)}\n" for k, v in keys.items() if v is not None)


@pytest.fixture
def mount(tmp_path):
    def mount(**files):
        folder, callers = tmp_path / "policies", tmp_path / "callers.toml"
        folder.mkdir(exist_ok=True)
        callers.write_text(PAYMENTS)
        for name, text in files.items():
            (folder / f"{name}.toml").write_bytes(text.encode())
        return PolicyFolder(PolicySettings(policy_dir=folder, policy_callers_file=callers))

    return mount


async def test_a_name_gives_the_default_version_and_a_version_pins_one(mount):
    named = mount(a=toml(default=True), b=toml(version="v8", spend_cap="99"))
    batch = CheckSwapsRequest(
        items=[
            by_name("desk", "", quote("a")),
            by_name("desk", "v7", quote("b")),
            question(quote("c"), unset=["policy"]),
            question(),
        ],
        named_policy={"name": "desk", "version": "v8"},
    )
    decisions = (await PolicyService(named).check_swaps(batch)).decisions
    assert [(each.policy_name, each.policy_version, failed(each)) for each in decisions] == [
        ("desk", "v7", []),
        ("desk", "v7", []),
        ("desk", "v8", ["spend-cap"]),
        ("", "v7", []),
    ]
    assert decisions[0].checks == decisions[3].checks
    assert decisions[0].policy_digest == decisions[1].policy_digest != decisions[2].policy_digest


async def test_a_team_with_a_named_policy_cannot_send_its_own(mount, tmp_path):
    folder = mount(a=toml(callers=["payments"]))
    service, looser = PolicyService(folder), question({"policy.spend_cap": "9" * 20})
    current_caller.set("payments")

    async def assert_forbidden():
        for asking in (
            service.check_swap(looser),
            service.check_swaps(CheckSwapsRequest(items=[looser], named_policy={"name": "desk"})),
            service.check_swaps(CheckSwapsRequest(policy=looser.policy)),
            service.check_transaction(CheckTransactionRequest(policy=looser.policy)),
        ):
            with pytest.raises(ServiceError) as caught:
                await asking
            assert caught.value.code in (Code.FORBIDDEN, Code.NOT_FOUND)

    await assert_forbidden()
    (tmp_path / "policies/a.toml").unlink()
    folder.poll(), folder.poll()
    assert folder.named.labels() == []
    await assert_forbidden()
    current_caller.set("crashlab")
    assert (await service.check_swap(looser)).allowed


def test_a_change_counts_once_it_has_settled_and_a_bad_one_never(mount, tmp_path):
    folder, file = mount(a=toml()), tmp_path / "policies/a.toml"

    def poll():
        folder.poll()
        is_ok = REGISTRY.get_sample_value("crashlab_policy_files_ok", {"folder": str(file.parent)})
        return folder.named.find("desk", "", "x").spend_cap, is_ok

    file.write_text(toml(spend_cap="7"))
    assert [poll(), poll()] == [(250, 1), (7, 1)]
    file.write_text(toml(spend_cap="8"))
    file.with_stem("b").write_text("name = ")
    assert [poll(), poll(), poll()] == [(7, 1), (7, 0), (7, 0)]
    file.with_stem("b").unlink()
    assert [poll(), poll()] == [(7, 0), (8, 1)]


async def test_another_teams_policy_looks_like_none_at_all(mount):
    service = PolicyService(mount(a=toml(callers=["payments"]), b=toml(name="common")))
    current_caller.set("payments")
    assert (await service.check_swap(by_name("desk"))).allowed

    current_caller.set("treasury")
    for name in ("desk", "absent"):
        with pytest.raises(ServiceError) as caught:
            await service.check_swap(by_name(name))
        assert caught.value.code is Code.NOT_FOUND
        assert caught.value.message.endswith(f'has no policy "{name}". It has common@v7.')


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + toml().replace("\n", "\r\n"),
        toml(spend_cap=250),
        toml(max_slippage_bps="50", quote_ttl_seconds="30"),
        toml(allowed_tokens=[" 0XABC1", "WETH "], spend_cap=" 250 "),
    ],
    ids=["on Windows", "a bare number", "numbers in quotes", "pasted with spaces"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(mount, saved):
    assert mount(a=saved).named.find("desk", "", "x") == mount(a=toml()).named.find("desk", "", "x")


def test_a_kubernetes_volume_is_read_once(mount, tmp_path):
    folder = tmp_path / "policies"
    (folder / "..data").mkdir(parents=True)
    (folder / "..data/desk.toml").write_text(toml())
    (folder / "desk.toml").symlink_to("..data/desk.toml")
    (folder / ".#desk.toml").write_text("an editor's lock")
    (folder / "README.md").write_text("Notes.")
    assert mount().named.labels() == ["desk@v7"]


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"a": toml(max_slipage_bps=5)}, "a.toml: max_slipage_bps: There is no such key"),
        ({"a": toml(spend_cap=None)}, "a.toml: spend_cap: This key is required"),
        ({"a": toml(spend_cap="2.5")}, "a.toml: spend_cap: Give a whole number"),
        ({"a": toml(spend_cap=True)}, "a.toml: spend_cap: Give a whole number"),
        ({"a": toml(max_slippage_bps=10_001)}, "a.toml: max_slippage_bps: .* 10000"),
        ({"a": toml(max_slippage_bps=0.5)}, "a.toml: max_slippage_bps: .* integer"),
        ({"a": toml(quote_ttl_seconds=True)}, "a.toml: quote_ttl_seconds: .* integer"),
        ({"a": toml(version=1.10)}, "a.toml: version: Put this value in quotes"),
        ({"a": toml(callers=["paymnets"])}, "a.toml: callers: paymnets is not in"),
        ({"a": "name = desk"}, "a.toml: Cannot be read as TOML.*line 1"),
        ({"a": toml(), "b": toml()}, 'b.toml: .*a.toml is already version "v7" of desk'),
        ({"a": toml(), "b": toml(version="v8")}, "`default = true` in exactly one"),
        ({"a": toml(default=True), "b": toml(version="v8", default=True)}, "in exactly one"),
    ],
)
def test_a_mistake_in_a_policy_stops_the_start(mount, files, complaint):
    with pytest.raises(StartupError, match=complaint):
        mount(**files)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "Nobody is admitted"),
        ("[callers.payments]", "callers.payments: Give token_sha256 or certificate_names"),
        (PAYMENTS.replace(DIGEST, "the-secret-itself"), "Give the 64 hex digits"),
        (PAYMENTS.replace(DIGEST, token_digest("")), "an empty token"),
        (PAYMENTS.replace("payments", "crashlab"), "This name is reserved"),
        (PAYMENTS + PAYMENTS.replace("payments", "risk"), "payments and risk share a credential"),
    ],
)
def test_a_mistake_in_the_callers_stops_the_start(tmp_path, text, complaint):
    (path := tmp_path / "callers.toml").write_text(text)
    with pytest.raises(StartupError, match=complaint) as caught:
        admitted_callers(path, None)
    assert "the-secret-itself" not in str(caught.value)


def test_a_team_cannot_be_given_our_own_credential(tmp_path):
    (path := tmp_path / "callers.toml").write_text(PAYMENTS)
    with pytest.raises(StartupError, match="payments and crashlab share a credential"):
        admitted_callers(path, Caller("crashlab", [DIGEST]))
