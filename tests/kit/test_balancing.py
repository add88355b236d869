"""Which replica gets a call, and when a failed call gets a second chance."""

import asyncio
import sys

import pytest

from crashlab_kit.errors import Code, ServiceError, StartupError
from crashlab_kit.grpc.replicas import Address, Replica, State, parse_addresses
from crashlab_protos.v1 import runs_pb2 as pb
from tests.kit.replicas import outcome, read, until, write


def tool(name, **fields):
    return lambda stub: stub.CallTool(pb.CallToolRequest(call={name: {}}, **fields))


def watch(stub):
    return anext(stub.WatchEvents(pb.WatchEventsRequest()))


async def stops_getting_calls(replica, stub):
    async with asyncio.timeout(60):
        before = None
        while before != (before := replica.calls):
            for _ in range(4):
                await write(stub)


async def test_calls_are_spread_evenly_over_a_list(fleet):
    replicas = [await fleet.start() for _ in range(3)]
    stub = await fleet.connect(*replicas)
    await asyncio.gather(*(write(stub) for _ in range(30)))
    assert [each.calls for each in replicas] == [10, 10, 10]


async def test_a_headless_service_is_followed_as_its_addresses_change(fleet):
    other = "::1" if sys.platform == "darwin" else "127.0.0.2"  # macOS has no other on loopback.
    old = await fleet.start()
    new = await fleet.start(host=other, grpc_port=old.port)
    records, failed_lookups = {"127.0.0.1"}, []

    async def resolve(host):
        assert host == "runs.test"
        if not records:
            failed_lookups.append(host)
            raise OSError("No answer")
        return set(records)

    stub = await fleet.connect(f"dns:///runs.test:{old.port}", resolve=resolve)
    old.released.clear()
    in_flight = asyncio.create_task(write(stub))
    await until(lambda: old.calls)

    records = {other}
    pending = [in_flight]

    async def begin_another():
        pending.append(asyncio.create_task(write(stub)))

    await until(lambda: new.calls, doing=begin_another)
    old.released.set()
    await asyncio.gather(*pending)

    old_calls, records = old.calls, set()
    await until(lambda: failed_lookups)
    for _ in range(4):
        await write(stub)
    assert old.calls == old_calls


async def test_a_draining_replica_gets_calls_only_when_no_other_can(fleet):
    draining, other = await fleet.start(), await fleet.start()
    stub = await fleet.connect(draining, other)
    draining.readiness.draining.set()
    await stops_getting_calls(draining, stub)

    await other.stop()
    before = draining.calls
    await read(stub)
    assert draining.calls == before + 1


async def test_a_replica_without_its_database_is_left_out_until_it_has_it_again(fleet):
    ailing, other = await fleet.start(), await fleet.start()
    database_up = False

    async def ping():
        if not database_up:
            raise ServiceError(Code.UNAVAILABLE, "No database.")

    ailing.readiness.depend_on("database", ping, vital=True)
    stub = await fleet.connect(ailing, other)
    for _ in range(4):
        await write(stub)
    assert ailing.calls == 0
    database_up = True
    await until(lambda: ailing.calls, doing=lambda: write(stub))


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (read, ("ok", 1)),
        (watch, ("ok", 1)),
        (tool("quote"), ("ok", 1)),
        (tool("finish"), ("ok", 1)),
        (tool("swap", idempotency_key="k"), ("ok", 1)),
        (tool("swap"), ("unavailable", 0)),
        (write, ("unavailable", 0)),
    ],
    ids=["read", "stream", "quote", "finish", "swap with a key", "swap without", "new run"],
)
async def test_a_call_that_dies_with_its_replica_is_repeated_only_if_safe(fleet, call, expected):
    dying, other = await fleet.start(), await fleet.start()
    stub = await fleet.connect(dying, other)
    dying.released.clear()
    pending = asyncio.create_task(outcome(call(stub)))
    await until(lambda: dying.calls)
    await dying.stop()
    assert (await pending, other.calls) == expected


async def test_a_call_that_was_never_sent_goes_to_the_next_replica(fleet, monkeypatch):
    async def has_not_noticed(replica):
        replica.state = State.SERVING
        replica.contacted.set()

    monkeypatch.setattr(Replica, "watch", has_not_noticed)
    gone, other = await fleet.start(), await fleet.start()
    await gone.stop()
    stub = await fleet.connect(gone, other)
    assert [await outcome(write(stub)) for _ in range(4)] == ["ok"] * 4


async def test_a_replica_that_is_just_back_stands_in_for_one_that_dies(fleet, monkeypatch):
    monkeypatch.setattr("crashlab_kit.grpc.replicas._RECONNECT_WITHIN_S", 60)
    dying, restarting = await fleet.start(), await fleet.start()
    await restarting.stop()
    stub = await fleet.connect(dying, restarting)
    dying.released.clear()
    pending = asyncio.create_task(outcome(read(stub)))
    await until(lambda: dying.calls)
    await dying.stop()
    restarted = await fleet.start(grpc_port=restarting.port)
    assert (await pending, restarted.calls) == ("ok", 1)


async def test_a_peer_may_start_after_its_caller(fleet):
    late = await fleet.start()
    await late.stop()
    stub = await fleet.connect(late)
    assert await outcome(write(stub)) == "unavailable"
    late = await fleet.start(grpc_port=late.port)
    await until(lambda: late.calls, doing=lambda: outcome(write(stub)))


@pytest.mark.parametrize(
    ("call", "code", "attempts"),
    [
        (read, Code.UNAVAILABLE, 3),
        (read, Code.INTERNAL, 1),
        (tool("swap", idempotency_key="k"), Code.UNAVAILABLE, 1),
        (tool("swap", idempotency_key="k"), Code.GATEWAY_TIMEOUT, 1),
    ],
)
async def test_a_replicas_own_error_is_passed_on(fleet, call, code, attempts):
    replicas = [await fleet.start() for _ in range(4)]
    for each in replicas:
        each.error = ServiceError(code, "In its own words.")
    with pytest.raises(ServiceError, match="In its own words") as caught:
        await call(await fleet.connect(*replicas))
    assert (caught.value.code, sum(each.calls for each in replicas)) == (code, attempts)


@pytest.mark.parametrize("call", [read, watch])
async def test_a_call_has_a_deadline(fleet, call):
    stuck = await fleet.start()
    stuck.released.clear()
    assert await outcome(call(await fleet.connect(stuck, deadline_s=0.05))) == "unavailable"


async def test_a_stop_lets_calls_end_and_cuts_streams(fleet):
    replica = await fleet.start(grace_seconds=60)
    stub = await fleet.connect(replica)
    stream = stub.WatchEvents(pb.WatchEventsRequest())
    await anext(stream)
    replica.released.clear()
    in_flight = asyncio.create_task(outcome(write(stub)))
    await until(lambda: replica.calls == 2)

    stopping = asyncio.create_task(replica.stop())
    assert await outcome(anext(stream)) == "unavailable"
    assert not stopping.done()
    replica.released.set()
    assert await in_flight == "ok"
    await stopping


async def test_a_full_replica_sheds_to_the_next_and_then_says_no(fleet):
    small, large = await fleet.start(max_in_flight=1), await fleet.start(max_in_flight=4)
    stub = await fleet.connect(small, large)
    small.released.clear()
    large.released.clear()
    held = [asyncio.create_task(write(stub)) for _ in range(5)]
    await until(lambda: (small.calls, large.calls) == (1, 4))

    with pytest.raises(ServiceError, match="is busy"):
        await write(stub)
    small.released.set()
    large.released.set()
    await asyncio.gather(*held)
    await write(stub)
    assert small.calls + large.calls == 6


def test_addresses():
    assert parse_addresses("runs", "dns:///runs.lab:1, [::1]:2") == [
        Address("runs.lab", 1),
        Address("::1", 2),
    ]
    for bad in ("", "runs", "runs:", "runs:http", "runs:65536", "http://runs:1", "a..b:1", ":1"):
        with pytest.raises(StartupError, match="--runs-addr takes HOST:PORT"):
            parse_addresses("runs", bad)
