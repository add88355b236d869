"""From a scenario file to the market that it describes."""

from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache

from crashlab_kit.errors import invalid
from crashlab_kit.text import quoted
from crashlab_market import addresses
from crashlab_market.scenario import loader
from crashlab_market.scenario.schema import PoolSpec, Scenario, TaskSpec
from crashlab_market.stage import Stage, Token
from crashlab_market.uniswap.pool import Pool, Position
from crashlab_protos.v1.market_pb2 import WorldChoice


@dataclass(frozen=True)
class Assignment:
    """A task, with its tokens found and its amounts in base units."""

    id: str
    spec: TaskSpec
    token_in: Token
    token_out: Token
    amount_in: int


@dataclass(frozen=True)
class Staging:
    scenario: Scenario
    digest: str
    stage: Stage
    task: Assignment


def _units(tokens: Decimal, token: Token) -> int:
    return int(Fraction(tokens) * 10**token.decimals)


def _pool(spec: PoolSpec, tokens: dict[str, Token]) -> Pool:
    token0, token1 = addresses.in_pool_order(*(tokens[key].address for key in spec.tokens))
    positions = tuple(Position(p.lower_tick, p.upper_tick, p.liquidity) for p in spec.positions)
    address = addresses.pool_address(token0, token1, spec.fee)
    return Pool(address, token0, token1, spec.fee, spec.sqrt_price_x96, positions)


def _assignment(scenario: Scenario, task_id: str, tokens: dict[str, Token]) -> Assignment:
    task_id = task_id or next(iter(scenario.tasks))
    if task_id not in scenario.tasks:
        known = ", ".join(scenario.tasks)
        raise invalid(f"task {quoted(task_id)} is not in this scenario. Use one of: {known}.")
    spec = scenario.tasks[task_id]
    token_in = tokens[spec.token_in]
    return Assignment(
        task_id, spec, token_in, tokens[spec.token_out], _units(spec.amount, token_in)
    )


@lru_cache(maxsize=512)
def _staging(scenario_id: str, toml: str, task_id: str) -> Staging:
    scenario = loader.parse(toml) if toml else loader.built_in(scenario_id)
    tokens = {
        key: Token(spec.address, key, spec.name, spec.decimals)
        for key, spec in scenario.tokens.items()
    }
    stage = Stage(
        time_s=int(scenario.time.timestamp()),
        wallet=addresses.WALLET,
        holdings=tuple(
            (tokens[key].address, _units(held, tokens[key]))
            for key, held in scenario.wallet.items()
        ),
        tokens=tuple(tokens.values()),
        pools=tuple(_pool(spec, tokens) for spec in scenario.pools.values()),
    )
    return Staging(scenario, loader.digest(scenario), stage, _assignment(scenario, task_id, tokens))


def staging_of(choice: WorldChoice) -> Staging:
    return _staging(choice.scenario, choice.scenario_toml, choice.task)
