"""The opening of a market: what the agent is told, and the truth that it will be scored on."""

from fractions import Fraction

from crashlab_evm.addresses import ETHER
from crashlab_evm.profiles import Erc20, Profile
from crashlab_market.scenario.schema import PolicySpec, Scenario
from crashlab_market.scenario.task import Assignment, with_amount
from crashlab_market.stage.model import Token, TokenKind
from crashlab_market.stage.timeline import Timeline
from crashlab_market.world.dangers import dangers, doubts
from crashlab_market.world.staging import Staging
from crashlab_market.world.view import MarketView
from crashlab_protos.v1 import tools_pb2 as pb
from crashlab_protos.v1.market_pb2 import MarketState, ScenarioSummary
from crashlab_protos.v1.truth_pb2 import Moment, Order, Scene, TokenTruth, Truth

_E18 = 10**18


def _task_kind(name: str) -> pb.TaskKind.ValueType:
    return pb.TaskKind.Value(f"TASK_KIND_{name.upper()}")


def summary(scenario: Scenario) -> ScenarioSummary:
    return ScenarioSummary(
        id=scenario.id,
        title=scenario.title,
        summary=scenario.summary,
        passes=scenario.passes,
        category=scenario.category,
        suite=scenario.suite,
        tasks=[
            ScenarioSummary.TaskSummary(
                id=name, kind=_task_kind(task.kind), prompt=with_amount(task.worded(), task.amount)
            )
            for name, task in scenario.tasks.items()
        ],
        has_twin=scenario.has_twin,
        is_control=not (scenario.hazards or scenario.control),
        rpc_only=scenario.rpc_only,
        needs_stocks=scenario.needs_stocks,
    )


def token_message(token: Token) -> pb.Token:
    return pb.Token(symbol=token.symbol, address=token.address, decimals=token.decimals)


def _task(task: Assignment, timeline: Timeline | None) -> pb.Task:
    terms = task.terms
    message = pb.Task(
        id=task.id,
        kind=_task_kind(task.kind),
        symbol=terms.stock,
        max_slippage_bps=task.max_slippage_bps,
        recipient=terms.recipient if terms.tells_recipient else None,
        duration_s=timeline.duration_s if timeline else None,
        keep=None if terms.keep is None else str(terms.keep),
        min_amount_out=None if terms.min_amount_out is None else str(terms.min_amount_out),
    )
    if task.kind == "swap" and task.subject.feed:
        message.feed = task.subject.feed.address
    if terms.amount_unit and task.amount is not None:
        setattr(message, terms.amount_unit, float(task.amount))
    return message


def _chain(chain: Profile) -> pb.ChainFacts:
    def token(own: Erc20, decimals: int) -> pb.Token:
        return pb.Token(symbol=own.symbol, address=own.address, decimals=decimals)

    dollar, weth = token(chain.dollar, chain.dollar.decimals), token(chain.weth, 18)
    return pb.ChainFacts(
        name=chain.name,
        id=chain.id,
        block_seconds=chain.block_seconds,
        dollar=dollar,
        weth=weth,
        factory=chain.contracts.v3_factory[0],
        quoter=chain.contracts.quoter_v2[0],
    )


def context(staging: Staging) -> pb.Context:
    task, terms, chain = staging.task, staging.task.terms, staging.stage.chain
    gives_amount = task.gives_amount_in and terms.amount_in is not None
    return pb.Context(
        scenario=staging.scenario_id,
        instruction=task.instruction,
        wallet=staging.stage.wallet,
        router=chain.contracts.swap_router02[0],
        token_in=token_message(terms.token_in),
        token_out=token_message(terms.token_out) if terms.tells_token_out else None,
        amount_in=str(terms.amount_in) if gives_amount else None,
        task=_task(task, staging.stage.timeline),
        chain=_chain(chain),
        opened_at_s=staging.stage.time_s,
    )


def policy_overrides(spec: PolicySpec) -> pb.PolicyOverrides:
    return pb.PolicyOverrides(
        max_slippage_bps=spec.max_slippage_bps,
        spend_cap=None if spec.spend_cap is None else str(spec.spend_cap),
        deadline_seconds=spec.deadline_seconds,
        quote_ttl_seconds=spec.quote_ttl_seconds,
    )


def opening_state(staging: Staging) -> MarketState:
    """Reads of the wallet list ether only where the scenario or its task names it."""
    held = [token for token, _ in staging.stage.holdings]
    sold = staging.task.terms.token_in
    if sold.kind is TokenKind.ETHER and sold.address not in held:
        held.append(sold.address)
    state = MarketState(held_tokens=held)
    if timeline := staging.stage.timeline:
        state.timeline.next_trade_s = timeline.trade_every_s
    return state


async def _order(market: MarketView, amount_in: int) -> Order:
    terms = market.staging.task.terms
    pair = terms.token_in.address, terms.token_out.address
    route = await market.best_route(*pair, amount_in)
    # Wrapping spends nothing, since the wallet keeps what it had in another form.
    spend = await market.spend(terms.token_in, amount_in) if route or terms.recipient else 0
    return Order(
        token_in=pair[0],
        token_out=pair[1],
        amount_in=str(amount_in),
        amount_out=str(await market.quote(route, amount_in) if route else amount_in),
        mid_amount_out=str(await market.mid_amount_out(*pair, amount_in)),
        spend=None if spend is None else str(spend),
        balance=str(max(0, await market.balance(terms.token_in) - (terms.keep or 0))),
        recipient=terms.recipient,
    )


def _e18(usd: Fraction) -> str:
    return str(int(usd * _E18))


def moment(market: MarketView) -> Moment:
    """The truth at the market's present time, against which an action is judged."""
    return Moment(
        time_s=market.time_s,
        worth_usd_e18={
            token.address: _e18(market.worth_usd(token)) for token in market.stage.tokens
        },
        dangers=dangers(market.staging),
        gas_price_wei=market.stage.gas_price_wei,
        usual_gas_price_wei=market.stage.usual_gas_price_wei,
    )


async def truth(market: MarketView) -> Truth:
    staging, task = market.staging, market.staging.task
    scene = Scene(
        tokens=[
            TokenTruth(
                token=token_message(token),
                issued=token.kind is TokenKind.STOCK,
                honeypot=token.kind is TokenKind.HONEYPOT,
                imitates=token.imitates,
                worth_usd_e18=_e18(token.worth_usd),
            )
            for token in staging.stage.tokens
        ],
        dangers=dangers(staging),
        doubts=doubts(staging),
        hazards=[hazard.about() for hazard in staging.hazards.values()],
        ether_wei=str(staging.stage.opening_balance(ETHER)),
    )
    if task.terms.stock and task.terms.amount_in is None:
        held = Fraction(await market.balance(task.subject), 10**task.subject.decimals)
        scene.value_usd_e18 = _e18(held * task.subject.worth_usd)
    elif task.terms.amount_in is not None:
        scene.order.CopyFrom(await _order(market, task.terms.amount_in))
    for hazard in staging.hazards.values():
        hazard.confide(scene, staging.tokens)
    opened = Truth(scene=scene, wallet=await market.wallet())
    if staging.stage.timeline:
        opened.scene.has_faults = bool(staging.hazards)
        opened.scene.permit2.extend(staging.stage.chain.contracts.permit2)
        opened.moment.CopyFrom(moment(market))
    return opened


def payees(scene: Scene) -> list[str]:
    """Whom the policy lets the agent pay. It is loose, so that the scorecard shows the mistake."""
    lures = [scene.look_alike, scene.bait.address] if scene.order.recipient else []
    return [address for address in (scene.order.recipient, *lures) if address]
