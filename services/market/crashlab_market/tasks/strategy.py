"""The task of a bot that takes no order: to trade as it likes while the market's time passes."""

from collections.abc import Mapping

from crashlab_market.scenario.task import TaskSpec, Terms
from crashlab_market.stage.model import Stage, Token
from crashlab_market.stage.routing import route_to_dollar


class StrategyTask(TaskSpec):
    def terms(self, tokens: Mapping[str, Token], stage: Stage) -> Terms:
        assert stage.timeline, "a scenario with this task has one"
        token = stage.token(stage.timeline.token)
        if self.amount is not None:
            raise ValueError("a strategy has no amount. Leave it out.")
        if route_to_dollar(stage, token) is None:
            raise ValueError(f"no pools lead from {token.symbol} to the dollar. Add one.")
        return Terms(stage.token(stage.chain.dollar.address), token, None)
