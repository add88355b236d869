from enum import StrEnum
from typing import Annotated

import typer

from crashlab_cli.options import with_settings
from crashlab_cli.terminal import run_async
from crashlab_gateway.settings import GatewaySettings
from crashlab_kit.settings import ProcessSettings, TrustSettings
from crashlab_market.settings import MarketSettings
from crashlab_policy.settings import PolicySettings
from crashlab_runs.settings import RunsSettings

app = typer.Typer()


class ServiceName(StrEnum):
    GATEWAY = "gateway"
    RUNS = "runs"
    MARKET = "market"
    POLICY = "policy"


@app.command()
@with_settings
def serve(
    service: Annotated[
        ServiceName | None, typer.Argument(help="One service to run alone.", show_default=False)
    ] = None,
    *,
    process: ProcessSettings,
    gateway: GatewaySettings,
    runs: RunsSettings,
    markets: MarketSettings,
    policy: PolicySettings,
    trust: TrustSettings,
) -> None:
    """Serve the lab: everything in one process, or one service.

    Each option is also an environment variable: --grpc-port is CRASHLAB_GRPC_PORT.
    """
    from crashlab_host import process as server
    from crashlab_host.wiring import SERVICES, Configuration

    names = [service.value] if service else SERVICES
    run_async(server.serve(names, Configuration(gateway, runs, markets, policy, process, trust)))
