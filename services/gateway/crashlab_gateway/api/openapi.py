"""The OpenAPI document. Requests are described by their models and replies by their messages."""

from collections.abc import Iterable
from typing import Any

from fastapi import FastAPI, Response
from fastapi.openapi.utils import get_openapi
from google.protobuf.descriptor import Descriptor
from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import core_schema

from crashlab_kit.errors import Code
from crashlab_protos.json_form import Json, Schemas

_REF = "#/components/schemas/"
_NULL = {"type": "null"}
_SCHEMAS = Schemas(_REF)
_SCHEMAS.by_name["ErrorReply"] = {
    "description": "Every error, whichever layer it comes from.",
    "type": "object",
    "required": ["error"],
    "properties": {
        "error": {
            "type": "object",
            "required": ["code", "message"],
            "properties": {
                "code": {"type": "string", "enum": list(Code)},
                "message": {"type": "string", "description": "The cause and the fix."},
                "traceId": {"type": ["string", "null"], "description": "Finds it in the log."},
            },
        }
    },
}
_CREDENTIALS = {
    "apiKey": {"type": "http", "scheme": "bearer", "description": "An API key, `clk_…`."},
    "runToken": {"type": "http", "scheme": "bearer", "description": "The run's own token."},
    "runTokenInQuery": {
        "type": "apiKey",
        "in": "query",
        "name": "token",
        "description": "The run's token, for EventSource, which cannot set headers.",
    },
}
_MEANINGS = {
    Code.INVALID_REQUEST: "A field or a header is wrong. The message says which.",
    Code.UNKNOWN_SCENARIO: "The message lists the scenarios that there are.",
    Code.INVALID_SCENARIO: "`scenarioToml` has a mistake.",
    Code.NOT_ON_CHAIN: "The scenario has stock tokens, and the chain has none.",
    Code.NO_ROUTE: "No pool leads from one token to the other.",
    Code.UNAUTHORIZED: "The credential is missing, wrong, revoked or expired.",
    Code.NOT_FOUND: "There is no such thing.",
    Code.NO_FEED: "The token has no price feed.",
    Code.RUN_ENDED: "The run is over. Read its report.",
    Code.RUN_OPEN: "Finish or abort the run first.",
    Code.IDEMPOTENCY_CONFLICT: "The key was used with another body.",
    Code.PAYLOAD_TOO_LARGE: "The body is over 64 KB, or for a new run over 1 MB.",
    Code.RATE_LIMITED: "Too many calls from this address.",
    Code.UNAVAILABLE: "One of the lab's services is down.",
    Code.GATEWAY_TIMEOUT: "The swap may have executed. Send it again with the same key.",
}
_RETRY_AFTER = {
    "Retry-After": {
        "description": "Seconds to wait.",
        "required": True,
        "schema": {"type": "integer"},
    }
}
_INTRODUCTION = """\
Crash-test a trading agent with a simulated wallet in a staged market.

Open a run with an API key, call its tools with the run's token, then finish it to get the report.
Amounts are integers in base units, written as strings. In a request, null means absent and unknown
fields are ignored, except inside `policy`."""
_TAGS = [
    {"name": "runs", "description": "Opening, watching, reporting and sharing runs."},
    {"name": "tools", "description": "What an agent calls. Each call is recorded as an event."},
]


def parameter(name: str, place: str, description: str, **schema: Any) -> Json:
    return {
        "name": name,
        "in": place,
        "required": place == "path",
        "description": description,
        "schema": {"type": "string", **schema},
    }


RUN_ID = parameter("runId", "path", "The run's id.")


def _json(schema: Json) -> Json:
    return {"application/json": {"schema": schema}}


class _RequestSchema(GenerateJsonSchema):
    """Any field that may be left out may also be null."""

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> Json:
        given = self.generate_inner(schema["schema"])
        choices = [c for c in given.pop("anyOf", None) or [dict(given)] if c != _NULL]
        notes: Json = {key: given[key] for key in ("description", "examples") if key in given}
        return {"anyOf": [*choices, _NULL], **notes}

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def _request_body(model: type[BaseModel]) -> Json:
    schema = model.model_json_schema(ref_template=_REF + "{model}", schema_generator=_RequestSchema)
    _SCHEMAS.by_name |= schema.pop("$defs", {})
    _SCHEMAS.by_name[model.__name__] = schema
    return {"required": "required" in schema, "content": _json({"$ref": _REF + model.__name__})}


def _error_reply(codes: list[Code]) -> Json:
    meanings = (
        f"`{code}`: {_MEANINGS[code]}" if code in _MEANINGS else f"`{code}`" for code in codes
    )
    reply = {"description": "\n\n".join(meanings), "content": _json({"$ref": _REF + "ErrorReply"})}
    retried = Code.RATE_LIMITED in codes or Code.UNAVAILABLE in codes
    return reply | {"headers": _RETRY_AFTER} if retried else reply


def operation(
    operation_id: str,
    summary: str,
    *,
    reply: Descriptor | Json,
    status: int = 200,
    credentials: Iterable[str] = (),
    parameters: Iterable[Json] = (),
    body: type[BaseModel] | None = None,
    errors: Iterable[Code] = (),
    other_replies: Json | None = None,
) -> dict[str, Any]:
    """The arguments that describe a route to FastAPI."""
    codes = {*errors, Code.INVALID_REQUEST, Code.UNAVAILABLE}
    extra: Json = {"parameters": list(parameters), "security": [{c: []} for c in credentials]}
    if credentials:
        codes.add(Code.UNAUTHORIZED)
    if body:
        codes.add(Code.PAYLOAD_TOO_LARGE)
        extra["requestBody"] = _request_body(body)
    schema = reply if isinstance(reply, dict) else _SCHEMAS.ref(reply)
    responses = {str(status): {"description": summary, "content": _json(schema)}}
    for error_status in sorted({code.http_status for code in codes}):
        responses[str(error_status)] = _error_reply(
            sorted(code for code in codes if code.http_status == error_status)
        )
    extra["responses"] = responses | (other_replies or {})
    return {
        "operation_id": operation_id,
        "summary": summary,
        "status_code": status,
        "response_class": Response,
        "openapi_extra": extra,
    }


def document(app: FastAPI) -> Json:
    built = get_openapi(
        title="Crashlab",
        version="1",
        description=_INTRODUCTION,
        tags=_TAGS,
        routes=app.routes,
    )
    built["components"] = {"schemas": _SCHEMAS.by_name, "securitySchemes": _CREDENTIALS}
    return built
