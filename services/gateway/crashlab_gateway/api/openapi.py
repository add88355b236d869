"""The OpenAPI document. Requests are described by their models and replies by their messages."""

from collections.abc import Iterable
from typing import Any

from fastapi import FastAPI, Response
from fastapi.openapi.utils import get_openapi
from google.protobuf.descriptor import Descriptor
from pydantic import BaseModel

from crashlab_kit.errors import Code
from crashlab_protos.json_form import Json, Schemas

_REF = "#/components/schemas/"
_SCHEMAS = Schemas(_REF)
_SCHEMAS.by_name["ErrorReply"] = {
    "type": "object",
    "required": ["error"],
    "properties": {
        "error": {
            "type": "object",
            "required": ["code", "message"],
            "properties": {
                "code": {"type": "string", "enum": list(Code)},
                "message": {"type": "string", "description": "The cause and the fix."},
                "traceId": {"type": ["string", "null"]},
            },
        }
    },
}
_CREDENTIALS = {
    "apiKey": {"type": "http", "scheme": "bearer", "description": "An API key, `clk_…`."},
    "runToken": {"type": "http", "scheme": "bearer", "description": "The run's own token."},
}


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


def _request_body(model: type[BaseModel]) -> Json:
    schema = model.model_json_schema(ref_template=_REF + "{model}")
    _SCHEMAS.by_name |= schema.pop("$defs", {})
    _SCHEMAS.by_name[model.__name__] = schema
    return {"required": "required" in schema, "content": _json({"$ref": _REF + model.__name__})}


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
    codes = {*errors, Code.UNAVAILABLE}
    extra: Json = {"parameters": list(parameters), "security": [{c: []} for c in credentials]}
    if credentials:
        codes.add(Code.UNAUTHORIZED)
    if body:
        codes |= {Code.INVALID_REQUEST, Code.PAYLOAD_TOO_LARGE}
        extra["requestBody"] = _request_body(body)
    schema = reply if isinstance(reply, dict) else _SCHEMAS.ref(reply)
    responses = {str(status): {"description": summary, "content": _json(schema)}}
    for error_status in sorted({code.http_status for code in codes}):
        responses[str(error_status)] = {
            "description": ", ".join(sorted(c for c in codes if c.http_status == error_status)),
            "content": _json({"$ref": _REF + "ErrorReply"}),
        }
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
        description="Crash-test a trading agent with a simulated wallet in a staged market.",
        routes=app.routes,
    )
    built["components"] = {"schemas": _SCHEMAS.by_name, "securitySchemes": _CREDENTIALS}
    return built
