"""What a route's handler has to work with."""

from starlette.requests import Request

from crashlab_gateway.rates import RateLimits
from crashlab_gateway.settings import GatewaySettings
from crashlab_kit.capacity import Capacity
from crashlab_kit.channels import Channel
from crashlab_kit.readiness import Readiness
from crashlab_protos.v1.runs_pb2_grpc import RunServiceStub


class Gateway:
    def __init__(
        self, settings: GatewaySettings, runs: Channel, readiness: Readiness, capacity: Capacity
    ) -> None:
        self.settings = settings
        self.runs = RunServiceStub(runs)
        self.rates = RateLimits(settings)
        self.readiness = readiness
        self.capacity = capacity
        self.stopping = readiness.draining
        """Set at shutdown, so that event streams end and their clients resume elsewhere."""


def gateway_of(request: Request) -> Gateway:
    gateway: Gateway = request.app.state.gateway
    return gateway
