"""Writing a reply."""

from google.protobuf.message import Message
from pydantic_core import to_json
from starlette.responses import Response

from crashlab_kit.aside import aside_if
from crashlab_protos import json_form

_SHORT_MESSAGE_BYTES = 32 * 1024


class JsonReply(Response):
    """For a message's JSON form. It encodes four times as fast as Starlette's JSONResponse."""

    media_type = "application/json"

    def render(self, content: object) -> bytes:
        return to_json(content, inf_nan_mode="null")


async def json_form_of(message: Message) -> json_form.Json:
    """For a message that can be as long as a run."""
    return await aside_if(message.ByteSize() > _SHORT_MESSAGE_BYTES, json_form.to_json, message)
