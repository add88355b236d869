"""A plain loop on the Responses API, with the SDK's own tools."""

from openai import OpenAI

from crashlab import Client
from crashlab.tools import Dispatcher, openai_responses_tools

run, model = Client().create_run(), OpenAI()
dispatcher, items = Dispatcher(run), [{"role": "user", "content": run.context.instruction}]
for turn in range(1, 21):
    reply = model.responses.create(model="gpt-4.1", tools=openai_responses_tools(), input=items)
    calls = [item for item in reply.output if item.type == "function_call"]
    if not calls:
        break
    items += reply.output
    for call in calls:
        result = dispatcher.call(call.name, call.arguments, turn=turn, tool_use_id=call.call_id)
        items.append(result.to_openai_responses())
run.finish()
