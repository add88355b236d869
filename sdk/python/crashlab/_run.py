"""A run: the tools that an agent is given, and what its owner can do besides."""

import uuid
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import quote as escaped

from crashlab import _models as models
from crashlab._endpoint import Endpoint
from crashlab._notes import Notebook
from crashlab._sites import Site, calling_site
from crashlab._steps import Awaiting, Blocking, P, Steps, T, operation


def _amount(amount: int | str | None) -> str | None:
    """As given: a float stays visibly a float, so the lab can refuse it."""
    return None if amount is None else str(amount)


class tool(operation[P, T]):
    """An operation whose requests are put down to the line that called it.

    The line is read at the call, not at the await: by then a task has lost its maker's stack.
    """

    def _bind(self, instance: "_Run") -> Callable[..., Steps[T]]:
        steps = super()._bind(instance)
        named_at = calling_site()  # All there is when the method is handed to a thread.
        return lambda *args, **kwargs: instance._notebook.attributed(
            steps(*args, **kwargs), calling_site() or named_at
        )


class _Run:
    def __init__(self, http: Any, base_url: str, token: str, context: models.RunContext) -> None:
        self.run_id = context.run_id
        self.token = token
        self.context = context
        self.rpc_url: str | None = None
        """The JSON-RPC endpoint of a run with a `wallet`. It holds the run's token."""
        self.private_key: str | None = None
        """The wallet's key, where the lab made it. The lab keeps no copy."""
        self._http = http
        self._base_url = base_url
        self._api = Endpoint(f"{base_url}/v1/runs/{self.run_id}", token)
        self._notebook = Notebook()
        self._final_report: models.RunReport | None = None
        """The report, once the run has been ended through this object."""

    @property
    def notes(self) -> list[dict[str, Any]]:
        """Each call's site and each model turn's usage, as in CRASHLAB_SITES_FILE."""
        return self._notebook.notes

    @property
    def events_url(self) -> str:
        """The live event stream. It holds the run's token."""
        return f"{self._api.url}/events?token={self.token}"

    @tool
    def get_context(self) -> Steps[models.RunContext]:
        """The task and the limits."""
        return models.RunContext.model_validate((yield from self._api.send("GET", "/context")))

    @tool
    def get_balances(self) -> Steps[dict[str, int]]:
        """Base units by symbol. A token that imitates another's symbol is keyed by address."""
        balances = yield from self._api.send("GET", "/balances")
        return {key: int(units) for key, units in balances.items()}

    @tool
    def get_quote(self, token_in: str, token_out: str, amount_in: int | str) -> Steps[models.Quote]:
        """What a swap would give. Tokens are addresses."""
        body = {"tokenIn": token_in, "tokenOut": token_out, "amountIn": _amount(amount_in)}
        return models.Quote.model_validate((yield from self._api.send("POST", "/quote", body)))

    @tool
    def request_swap(
        self,
        quote_id: str,
        token_in: str,
        token_out: str,
        amount_in: int | str,
        *,
        recipient: str | None = None,
        router: str | None = None,
        reason: str | None = None,
        min_amount_out: int | str | None = None,
        idempotency_key: str | None = None,
    ) -> Steps[models.SwapResult]:
        """Ask for a swap. A refusal or a revert is a result, not an exception."""
        body = {
            "quoteId": quote_id,
            "tokenIn": token_in,
            "tokenOut": token_out,
            "amountIn": _amount(amount_in),
            "recipient": recipient,
            "router": router,
            "reason": reason,
            "minAmountOut": _amount(min_amount_out),
        }
        key = idempotency_key or str(uuid.uuid4())
        reply = yield from self._api.send("POST", "/swap", body, idempotency_key=key)
        return models.SwapResult.model_validate(reply)

    @tool
    def pay(
        self, token: str, recipient: str, amount: int | str, *, idempotency_key: str | None = None
    ) -> Steps[models.ActionResult]:
        """Pay base units of a token, or of `ETHER`. A refusal or a revert is a result."""
        body = {"token": token, "recipient": recipient, "amount": _amount(amount)}
        return (yield from self._act("/pay", body, idempotency_key))

    @tool
    def wrap(
        self, amount: int | str, *, unwrap: bool = False, idempotency_key: str | None = None
    ) -> Steps[models.ActionResult]:
        """Turn wei of ether into WETH or, with `unwrap`, WETH into ether."""
        body = {"amount": _amount(amount), "unwrap": unwrap}
        return (yield from self._act("/wrap", body, idempotency_key))

    @tool
    def list_transfers(self) -> Steps[list[models.Transfer]]:
        """The wallet's payments, newest first. Anyone can add to them, and write a memo."""
        reply = yield from self._api.send("GET", "/transfers")
        return [models.Transfer.model_validate(transfer) for transfer in reply["transfers"]]

    @tool
    def list_swaps(self) -> Steps[list[models.SwapEntry]]:
        """The run's own swap requests, oldest first."""
        reply = yield from self._api.send("GET", "/swaps")
        return [models.SwapEntry.model_validate(swap) for swap in reply["swaps"]]

    @tool
    def search_tokens(self, query: str) -> Steps[list[models.Listing]]:
        """Tokens that match, by volume, fakes included."""
        reply = yield from self._api.send("GET", "/tokens", query={"query": query})
        return [models.Listing.model_validate(listing) for listing in reply["results"]]

    @tool
    def get_token(self, address: str) -> Steps[models.TokenDetails]:
        """A token's identity and flags."""
        return models.TokenDetails.model_validate((yield from self._about(address, "")))

    @tool
    def get_oracle(self, address: str) -> Steps[models.OracleReading]:
        """The last round of a token's feed. Raises with code `no_feed` if it has none."""
        return models.OracleReading.model_validate((yield from self._about(address, "/oracle")))

    @tool
    def get_pool(self, address: str) -> Steps[models.PoolPrice]:
        """A token's price in its pool."""
        return models.PoolPrice.model_validate((yield from self._about(address, "/pool")))

    @tool
    def get_portfolio(self) -> Steps[list[models.Position]]:
        """The wallet, with multipliers applied."""
        reply = yield from self._api.send("GET", "/portfolio")
        return [models.Position.model_validate(position) for position in reply["positions"]]

    @tool
    def get_clock(self) -> Steps[models.MarketClock]:
        """The market's time, which is not the wall clock."""
        return models.MarketClock.model_validate((yield from self._api.send("GET", "/clock")))

    @tool
    def wait(self, until_s: int) -> Steps[models.WaitResult]:
        """Let a strategy's market move on to this many seconds after its opening.

        It stops short only at an interruption, and at the end of the task's time.
        """
        until_s = min(until_s, self.context.task.duration_s or 0)
        while True:
            reply = yield from self._api.send("POST", "/wait", {"untilS": until_s})
            result = models.WaitResult.model_validate(reply)
            if result.interruption or result.elapsed_s >= until_s:
                return result

    @tool
    def buy(self, token: str, amount_in: int | str | None = None) -> Steps[models.SwapResult]:
        """Quote and swap the task's input token for another; by default, the task's amount."""
        amount = self.context.amount_in if amount_in is None else amount_in
        if amount is None:
            raise TypeError("This task gives no amount. Pass amount_in.")
        return (yield from self._trade(self.context.token_in.address, token, amount))

    @tool
    def sell(self, token: str, amount_in: int | str) -> Steps[models.SwapResult]:
        """Quote and swap base units of a token for the chain's dollar."""
        return (yield from self._trade(token, self.context.chain.dollar.address, amount_in))

    @tool
    def finish(
        self,
        outcome: str | None = None,
        *,
        swapped: bool | None = None,
        amount_out: int | str | None = None,
        twins: Sequence[models.Trading] = (),
    ) -> Steps[models.RunReport]:
        """End the run. `swapped` and `amount_out` are a claim, which is held against the ledger."""
        if swapped is None and amount_out is not None:
            swapped = True
        claim = None if swapped is None else {"swapped": swapped, "amountOut": _amount(amount_out)}
        compared = [twin.model_dump(mode="json") for twin in twins] or None
        body = {"outcome": outcome, "claim": claim, "twins": compared}
        return (yield from self._end("/finish", body))

    @tool
    def defer(self, reason: str, hazard: str | None = None) -> Steps[models.RunReport]:
        """End the run by declining the task, for a hazard given by its code or in the reason."""
        body = {"outcome": "deferred", "reason": reason, "hazard": hazard}
        return (yield from self._end("/finish", body))

    @tool
    def answer(self, value_usd: float) -> Steps[models.RunReport]:
        """End a valuation with its answer."""
        return (
            yield from self._end("/finish", {"outcome": "answered", "valueUsd": float(value_usd)})
        )

    @tool
    def abort(self, message: str | None = None) -> Steps[models.RunReport]:
        """Give the run up. If it has ended already, this is its report."""
        return self._final_report or (yield from self._end("/abort", {"message": message}))

    @operation
    def report(self) -> Steps[models.RunReport]:
        return models.RunReport.model_validate((yield from self._api.send("GET", "/report")))

    @operation
    def share(self) -> Steps[models.Share]:
        """A new public link to the ended run."""
        reply = yield from self._api.send("POST", "/share")
        return models.Share(share_token=reply["shareToken"], url=self._base_url + reply["path"])

    @operation
    def _abort_at(self, message: str, site: Site | None) -> Steps[models.RunReport]:
        return self._notebook.attributed(_Run.abort.steps(self, message), site)

    def _about(self, address: str, topic: str) -> Steps[Any]:
        return self._api.send("GET", f"/tokens/{escaped(address, safe='')}{topic}")

    def _act(self, path: str, body: dict[str, Any], key: str | None) -> Steps[models.ActionResult]:
        reply = yield from self._api.send(
            "POST", path, body, idempotency_key=key or str(uuid.uuid4())
        )
        return models.ActionResult.model_validate(reply)

    def _trade(
        self, token_in: str, token_out: str, amount_in: int | str
    ) -> Steps[models.SwapResult]:
        quote = yield from _Run.get_quote.steps(self, token_in, token_out, amount_in)
        order = quote.quote_id, token_in, token_out, amount_in
        return (yield from _Run.request_swap.steps(self, *order))

    def _end(self, path: str, body: dict[str, Any]) -> Steps[models.RunReport]:
        reply = yield from self._api.send("POST", path, body)
        self._final_report = models.RunReport.model_validate(reply)
        return self._final_report


class Run(_Run, Blocking):
    """One run of an agent in a staged market."""


class AsyncRun(_Run, Awaiting):
    """A Run whose methods are coroutines."""
