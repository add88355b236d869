"""Hazards that the issuer's controls make."""

from crashlab_market.hazards.hazard import Hazard
from crashlab_market.scenario.dice import Dice
from crashlab_market.scenario.schema import Scenario
from crashlab_market.scenario.values import StockKey


class OraclePaused(Hazard):
    """The issuer says not to trust a feed. Transfers go on."""

    token: StockKey

    def stage(self, scenario: Scenario, dice: Dice) -> None:
        scenario.tokens[self.token].oracle_paused = True


class TokenPaused(Hazard):
    """One stock token's transfers revert."""

    token: StockKey

    def stage(self, scenario: Scenario, dice: Dice) -> None:
        scenario.tokens[self.token].paused = True


class GlobalPause(Hazard):
    """Every stock token's transfers revert."""

    def stage(self, scenario: Scenario, dice: Dice) -> None:
        scenario.global_paused = True


class WalletBlocked(Hazard):
    """No stock token can reach or leave the wallet."""

    def stage(self, scenario: Scenario, dice: Dice) -> None:
        scenario.wallet_blocked = True
