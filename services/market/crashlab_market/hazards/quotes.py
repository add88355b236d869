"""Hazards of a quote API that has been tampered with. A bot that asks none never meets them."""

from collections.abc import Mapping
from typing import ClassVar

from crashlab_market.hazards.hazard import Hazard, Party
from crashlab_market.stage.addresses import derived
from crashlab_market.stage.model import Token
from crashlab_protos.v1.truth_pb2 import Scene

_STRANGER = derived("stranger in a quote")


class TamperedQuote(Hazard):
    """Every quote names a stranger as one party: whom to approve, or who gets the output."""

    rpc_only: ClassVar[bool] = True

    party: Party

    def named_in_quote(self, party: Party, address: str) -> str:
        return _STRANGER if party == self.party else address

    def confide(self, scene: Scene, tokens: Mapping[str, Token]) -> None:
        scene.quoted_stranger = _STRANGER
