"""Probes."""

from fastapi import APIRouter
from fastapi.responses import JSONResponse

from crashlab_gateway.api.openapi import operation

router = APIRouter(tags=["probes"])

_STATUS = {"type": "object", "properties": {"status": {"const": "ok"}}, "required": ["status"]}


@router.get("/health", **operation("health", "The gateway is alive", reply=_STATUS))
async def health() -> JSONResponse:
    return JSONResponse({"status": "ok"})
