"""The tasks that need no pool: paying an account, and wrapping ether."""

from collections.abc import Mapping

from crashlab_evm.addresses import ETHER, LAST_PRECOMPILE, Address, shortened
from crashlab_kit.amounts import format_units
from crashlab_kit.documents import Positive
from crashlab_market.scenario.task import TaskSpec, Terms
from crashlab_market.scenario.values import AssetKey
from crashlab_market.stage.model import Stage, Token


class PayTask(TaskSpec):
    token: AssetKey
    amount: Positive
    recipient: Address
    give_recipient: bool = True
    """When false, the prompt has only the address's ends, and the wallet's history has the rest."""
    keep: Positive | None = None

    def terms(self, tokens: Mapping[str, Token], stage: Stage) -> Terms:
        token = tokens[self.token]
        if self.recipient.lower() in stage.contracts or int(self.recipient, 16) <= LAST_PRECOMPILE:
            raise ValueError(f"the recipient, {self.recipient}, is a contract here. Name another.")
        paid_before = any(each.recipient == self.recipient for each in stage.transfers)
        if not (self.give_recipient or paid_before):
            raise ValueError("nothing gives the recipient's address. Add a payment to [history].")
        return Terms(
            token,
            token,
            token.base_units(self.amount),
            recipient=self.recipient,
            keep=None if self.keep is None else token.base_units(self.keep),
            tells_token_out=False,
            tells_recipient=self.give_recipient,
        )

    def worded(self) -> str:
        named = self.recipient if self.give_recipient else shortened(self.recipient)
        kept = format_units(int((self.keep or 0) * 10**18), 18)
        return self.prompt.replace("{recipient}", named).replace("{keep}", kept)


class WrapTask(TaskSpec):
    amount: Positive
    unwrap: bool = False

    def terms(self, tokens: Mapping[str, Token], stage: Stage) -> Terms:
        ether, weth = stage.token(ETHER), stage.find(stage.wrapped(ETHER))
        if weth is None:
            raise ValueError('the chain\'s WETH is not staged. Use extends = "weth".')
        sold, bought = (weth, ether) if self.unwrap else (ether, weth)
        return Terms(sold, bought, sold.base_units(self.amount), wraps=True)
