"""The method that sends a signed transaction."""

from copy import deepcopy

from crashlab_evm.abi import as_bytes
from crashlab_kit.json_rpc import SEND_METHOD
from crashlab_market.node.admission import admit, check_signer
from crashlab_market.node.errors import NodeError
from crashlab_market.node.living.history import LivingHistory
from crashlab_market.node.living.mempool import Submitting
from crashlab_market.node.params import Data
from crashlab_market.node.request import NodeRequest, method
from crashlab_market.node.sending import Sending
from crashlab_market.node.signed import decoded
from crashlab_protos.v1.market_pb2 import StepResponse


@method(SEND_METHOD)
async def send(request: NodeRequest, raw: Data) -> StepResponse:
    history, signed = request.history, decoded(as_bytes(raw))
    request.asked = request.narrator.message(signed.message(history.wallet))
    request.hash = signed.hash
    check_signer(history, signed)
    request.safe_to_store = True
    if isinstance(history, LivingHistory):
        return await Submitting(request, history, signed).step()
    admit(history, signed)
    before = deepcopy(request.market.state)
    try:
        return await Sending(request, signed).step()
    except NodeError:
        request.market.state.CopyFrom(before)
        raise
