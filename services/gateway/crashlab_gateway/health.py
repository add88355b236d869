"""Probes."""

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse

from crashlab_gateway.api.openapi import operation
from crashlab_gateway.gateway import gateway_of
from crashlab_kit.errors import Code, ServiceError

router = APIRouter(tags=["probes"])

PROBES = ("/health", "/ready")
_STATUS = {"type": "object", "properties": {"status": {"const": "ok"}}, "required": ["status"]}


# Uptime monitors ask with HEAD.
@router.head("/health", include_in_schema=False)
@router.get("/health", **operation("health", "The gateway is alive", reply=_STATUS))
async def health() -> JSONResponse:
    return JSONResponse({"status": "ok"})


@router.head("/ready", include_in_schema=False)
@router.get("/ready", **operation("ready", "All that a run needs is there", reply=_STATUS))
async def ready(request: Request) -> JSONResponse:
    gateway = gateway_of(request)
    if gateway.stopping.is_set():
        raise ServiceError(Code.UNAVAILABLE, "This gateway is stopping. Use another.")
    if faults := await gateway.readiness.faults():
        raise ServiceError(Code.UNAVAILABLE, f"Not ready. {' '.join(faults.values())}")
    return JSONResponse({"status": "ok"})
