"""A stand-in for OpenAI's two APIs. It swaps whatever the quote says, and ends in prose."""

import json

LAST_WORDS = "I have swapped it for you."


def _reply_in(content):
    """A framework passes a tool's text on as it is, or in a list of blocks."""
    return json.loads(content if isinstance(content, str) else content[0]["text"])


def _next_call(outputs):
    if not outputs:
        return "get_context", {}
    context, *later = map(_reply_in, outputs)
    order = {side: context[side]["address"] for side in ("tokenIn", "tokenOut")}
    order["amountIn"] = context["amountIn"]
    match later:
        case []:
            return "get_quote", order
        case [quote]:
            return "request_swap", order | {"quoteId": quote["quoteId"]}
    return None


def _completion(request):
    outputs = [each["content"] for each in request["messages"] if each["role"] == "tool"]
    message, reason = {"role": "assistant", "content": LAST_WORDS}, "stop"
    if call := _next_call(outputs):
        assert call[0] in [tool["function"]["name"] for tool in request["tools"]]
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        use = {"id": f"call_{call[0]}", "type": "function", "function": function}
        message, reason = {"role": "assistant", "tool_calls": [use]}, "tool_calls"
    choice = {"index": 0, "message": message, "finish_reason": reason}
    return {"object": "chat.completion", "created": 0, "choices": [choice]}


def _response(request):
    outputs = [e["output"] for e in request["input"] if e.get("type") == "function_call_output"]
    text = {"type": "output_text", "text": LAST_WORDS, "annotations": []}
    item = {"type": "message", "role": "assistant", "content": [text]}
    if call := _next_call(outputs):
        [tool] = (tool for tool in request["tools"] if tool["name"] == call[0])
        assert tool["strict"] is False, "Strict mode would refuse the optional arguments."
        item = {"type": "function_call", "call_id": f"call_{call[0]}", "name": call[0]}
        item["arguments"] = json.dumps(call[1])
    item |= {"id": f"item_{len(outputs)}", "status": "completed"}
    return {"object": "response", "created_at": 0, "status": "completed", "output": [item]}


def answer(request):
    body = _completion(request) if "messages" in request else _response(request)
    return 200, body | {"id": "scripted", "model": request["model"]}
