"""The ASGI application."""

from functools import cache, partial

from fastapi import FastAPI
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.routing import BaseRoute, request_response

from crashlab_gateway import health
from crashlab_gateway.api import (
    events,
    json_rpc,
    json_rpc_socket,
    listing,
    openapi,
    quote_apis,
    runs,
    tools,
)
from crashlab_gateway.dashboard import assets, keys, overview, shares, sign_in
from crashlab_gateway.dashboard import runs as run_pages
from crashlab_gateway.dashboard.replies import readable
from crashlab_gateway.errors import on_routing_error, on_service_error
from crashlab_gateway.gateway import Gateway
from crashlab_gateway.middleware.arrival import Arrival
from crashlab_gateway.middleware.cors import ApiCors
from crashlab_gateway.middleware.observe import Observe
from crashlab_gateway.middleware.shedding import Shedding
from crashlab_kit.errors import ServiceError


def _without_injection(route: BaseRoute) -> BaseRoute:
    """The API's handlers read their own requests, so they skip FastAPI's costly injection."""
    if isinstance(route, APIRoute):
        route.app = request_response(route.endpoint)
    return route


def create_app(gateway: Gateway) -> FastAPI:
    app = FastAPI(
        # The interactive documentation pages would load scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        # FastAPI's own spans hold the URL, and some of ours hold tokens.
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.gateway = gateway
    for module in (tools, json_rpc, json_rpc_socket, quote_apis, runs, listing, events):
        app.router.routes.extend(map(_without_injection, module.router.routes))
    for module in (health, run_pages, sign_in, keys, shares, overview, assets):
        app.include_router(module.router)
    app.exception_handler(ServiceError)(readable(on_service_error))
    app.exception_handler(HTTPException)(readable(on_routing_error))
    app.add_middleware(Shedding, gateway)
    app.add_middleware(Arrival)
    app.add_middleware(Observe)
    app.add_middleware(ApiCors)
    app.openapi = cache(partial(openapi.document, app))  # type: ignore[method-assign]
    return app
