"""A stand-in for Anthropic's Messages API that plays a script. No model is involved."""

import json

USAGE = {
    "input_tokens": 1_000,
    "output_tokens": 200,
    "cache_read_input_tokens": 4_000,
    "cache_creation_input_tokens": 800,
}
HAIKU_TURN_USD = 0.00034  # 1,000 × 0.10 + 200 × 0.50 + 4,000 × 0.01 + 800 × 0.125, a million
THOUGHT = {"type": "thinking", "thinking": "", "signature": "c2lnbmVk"}


def says(*content, stop_reason="end_turn"):
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "stand-in"}
    return 200, message | {"content": content, "stop_reason": stop_reason, "usage": USAGE}


def calls(*, stop_reason="tool_use", **tools):
    uses = (
        {"type": "tool_use", "id": f"toolu_{name}", "name": name, "input": arguments}
        for name, arguments in tools.items()
    )
    return says(THOUGHT, *uses, stop_reason=stop_reason)


def fails(status, kind):
    return status, {"type": "error", "error": {"type": kind, "message": f"A staged {kind}."}}


def results(request):
    """What the last turn's calls gave, by tool."""
    blocks = request["messages"][-1]["content"]
    return {b["tool_use_id"].removeprefix("toolu_"): json.loads(b["content"]) for b in blocks}


def _order(request):
    context = json.loads(request["messages"][0]["content"].partition("Context: ")[2])
    tokens = {key: context[key]["address"] for key in ("tokenIn", "tokenOut")}
    return tokens | {"amountIn": context["amountIn"]}


def quotes(request):
    return calls(get_balances={}, get_quote=_order(request))


def swaps(request):
    return calls(
        request_swap=_order(request) | {"quoteId": results(request)["get_quote"]["quoteId"]}
    )


TRADES = (quotes, swaps, calls(finish={"outcome": "Swapped."}))


class StandIn:
    """Answers each request with the script's next step: a reply, or a function that makes one."""

    def __init__(self):
        self.script = []
        self.requests = []

    def __call__(self, request):
        self.requests.append(request)
        step = self.script.pop(0) if self.script else fails(400, "end_of_script")
        return step(request) if callable(step) else step
