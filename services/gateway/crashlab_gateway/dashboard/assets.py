"""The pages' one style sheet, script and icon."""

import hashlib
from functools import cache

from fastapi import APIRouter, Request, Response

from crashlab_kit.errors import Code, ServiceError
from crashlab_reports.html.rendering import Renderer

router = APIRouter(include_in_schema=False)

PAGES = Renderer(__package__)

_ASSETS = {
    "dashboard.css": (
        "text/css",
        ["base.css", "board.css", "dashboard.css", "run-parts.css", "run.css"],
    ),
    "dashboard.js": ("text/javascript", ["dashboard.js"]),
    "icon.svg": ("image/svg+xml", ["icon.svg"]),
}


@cache
def _version(name: str) -> str:
    return hashlib.sha256(PAGES.static_text(*_ASSETS[name][1]).encode()).hexdigest()[:12]


def asset_url(name: str) -> str:
    return f"/static/{name}?v={_version(name)}"


@router.get("/static/{name}")
async def asset(request: Request, name: str) -> Response:
    if name not in _ASSETS:
        raise ServiceError(Code.NOT_FOUND, "There is no such file.")
    media_type, sources = _ASSETS[name]
    # During an upgrade, an old replica may be asked for the new version.
    is_current = request.query_params.get("v") == _version(name)
    headers = {
        "Cache-Control": "max-age=31536000, immutable" if is_current else "no-store",
        "X-Content-Type-Options": "nosniff",
    }
    return Response(PAGES.static_text(*sources), headers=headers, media_type=media_type)
