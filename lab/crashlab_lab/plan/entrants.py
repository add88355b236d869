"""The agents that take part."""

from crashlab_lab.agents.catalogue import BuiltInAgent, built_in_agents
from crashlab_lab.errors import WrongCall
from crashlab_lab.plan.selection import require_known
from crashlab_lab.plan.trials import Entrant
from crashlab_lab.play.launcher import Launcher
from crashlab_lab.play.players import CommandPlayer, FunctionPlayer
from crashlab_lab.play.signing import TRADING_TASKS, SigningPlayer
from crashlab_lab.play.strategy.player import StrategyPlayer
from crashlab_lab.request import LabRequest
from crashlab_reports.results import Agent

DEFAULT_NAME = "my-agent"
_MAX_NAME_CHARS = 200
_NO_MODELS = "--skip-llm leaves out the agents that call a paid model."


def described(agent: BuiltInAgent) -> Agent:
    return Agent(
        id=agent.id,
        name=agent.name,
        kind=agent.kind,
        model=agent.model,
        description=agent.description,
    )


def _built_in(agent: BuiltInAgent, request: LabRequest) -> Entrant:
    def skip_reason() -> str | None:
        if agent.kind == "llm" and request.skip_llm:
            return _NO_MODELS
        if agent.kind == "llm" and not request.agents:
            return f"It calls a paid model. To run it, give --agents {agent.id}."
        return agent.skip_reason()

    return Entrant(
        described(agent),
        FunctionPlayer(agent.load),
        ("--agents", agent.id),
        task_kinds=agent.task_kinds,
        suites=None if request.agents else agent.suites,
        skip_reason=skip_reason,
    )


def _own(request: LabRequest) -> Entrant:
    name = DEFAULT_NAME if request.agent_name is None else request.agent_name.strip()
    if not (0 < len(name) <= _MAX_NAME_CHARS and name.isprintable()):
        raise WrongCall(f"--agent-name takes 1 to {_MAX_NAME_CHARS} printable characters.")
    if name in request.agents:
        raise WrongCall(f"--agent-name {name} is also in --agents. Choose another name.")
    naming = () if name == DEFAULT_NAME else ("--agent-name", name)
    agent = Agent(id=name, name=name, kind="external", description="Started as a command.")
    launcher = Launcher(
        request.command,
        request.fence,
        request.mask,
        request.settings,
        signs=request.rpc,
        deployed=request.url is not None,
    )
    command = (*request.fence.arguments, "--", *request.mask.command(request.command))
    if not request.rpc:
        return Entrant(agent, CommandPlayer(launcher), (*naming, *command))
    mapped = (word for pair in request.env.items() for word in ("--env", "=".join(pair)))
    signer = SigningPlayer(launcher, request.env)
    return Entrant(
        agent,
        signer,
        (*naming, "--rpc", *mapped, *command),
        task_kinds=TRADING_TASKS,
        signs=True,
        keeps_real_time=not launcher.sets_clock,
        strategist=StrategyPlayer(signer, request.strategy),
    )


def entrants(request: LabRequest) -> list[Entrant]:
    if request.agent_name is not None and not request.command:
        raise WrongCall("--agent-name names your own agent. Add its command: -- python agent.py")
    known = {agent.id: agent for agent in built_in_agents()}
    require_known("agent", request.agents, known)
    ids = request.agents if request.agents or request.command else known
    own = [_own(request)] if request.command else []
    return [*own, *(_built_in(known[agent_id], request) for agent_id in ids)]
