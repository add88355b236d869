"""Signers that ask Authorize through Envoy, and an audit of their answers against its store."""

import itertools
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import grpc
import psycopg

from crashlab_protos.v1 import policy_pb2 as pb
from crashlab_protos.v1.policy_pb2_grpc import PolicyServiceStub
from tests.policy.desk import DOLLAR, asking, desk, payment, unsigned
from tests.support.rpc import bearer
from tests.system.careful import tries

SIGNERS = 2
PERIOD_S, CAP_USD = 10, 30
POLICY = desk(cap=CAP_USD).replace('"24h"', f'"{PERIOD_S}s"')
_REST_S = 1
_WORTH_REPEATING = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)


class Row(NamedTuple):
    state: str
    spend: int
    decided_at_ms: int
    request: bytes


@dataclass
class Spending:
    told: list = field(default_factory=list)
    """Each answer of Authorize."""
    confirmed: set = field(default_factory=set)
    errors: list = field(default_factory=list)
    rows: dict = field(default_factory=dict)
    """The store, by the decision's id."""
    first_nonce: int = field(default_factory=lambda: int(time.time()))
    """Above those of any earlier load, since after ten minutes a payment is reserved afresh."""

    def sign(self, fleet, token, stop):
        """Every signer asks for the same payments, so they race for each nonce and for the cap."""
        quick_to_return = [("grpc.max_reconnect_backoff_ms", 500)]
        with grpc.insecure_channel(fleet.envoy.address("grpc"), quick_to_return) as channel:
            stub = PolicyServiceStub(channel)
            for nonce in itertools.count(self.first_nonce):
                asked = asking(fleet.wallet, unsigned(payment(10), nonce=nonce))
                self.told.append(answer := self._call(stub.Authorize, asked, token))
                if answer.allowed and nonce % 2:
                    self._call(
                        stub.Confirm, pb.ConfirmRequest(decision_id=answer.decision_id), token
                    )
                    self.confirmed.add(answer.decision_id)
                if stop.wait(_REST_S):
                    return

    def _call(self, method, request, token):
        for _ in tries(every_s=0.5):
            try:
                return method(request, timeout=60, metadata=bearer(token))
            except grpc.RpcError as error:
                assert error.code() in _WORTH_REPEATING, error
                self.errors.append(error.code())
        raise TimeoutError("the policy never answered")

    def read_store(self, url):
        query = "SELECT id, state, spend, decided_at_ms, request FROM policy_decisions"
        with psycopg.connect(url) as database:
            self.rows = {key: Row(*rest) for key, *rest in database.execute(query)}
        return self

    @property
    def counted(self):
        return [row for row in self.rows.values() if row.state != "refused"]


def lost_decisions(spending):
    for answer in spending.told:
        row = spending.rows.get(answer.decision_id)
        if row is None or answer.allowed == (row.state == "refused"):
            yield f"the store does not hold {answer.decision_id} as it was told"
        elif answer.decision_id in spending.confirmed and row.state != "confirmed":
            yield f"the store does not hold {answer.decision_id} as confirmed"


def doubled_reservations(spending):
    for count in Counter(row.request for row in spending.counted).values():
        if count > 1:
            yield f"one payment was reserved {count} times"


def passed_rolling_caps(spending):
    rows = spending.counted
    for last in rows:
        ages_ms = ((last.decided_at_ms - row.decided_at_ms, row.spend) for row in rows)
        spent = sum(spend for age_ms, spend in ages_ms if 0 <= age_ms < 1_000 * PERIOD_S)
        if spent > CAP_USD * DOLLAR:
            yield f"{spent} was spent within {PERIOD_S} s"


SPENDING_CHECKS = (lost_decisions, doubled_reservations, passed_rolling_caps)
