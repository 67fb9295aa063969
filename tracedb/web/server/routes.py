"""The server's routes, and who may use them."""

import json
import secrets
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any, NoReturn, TypeVar

import anyio
import msgspec
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tracedb.errors import NoMatchError, TraceDBError
from tracedb.text import printable
from tracedb.web.page import LIBRARIES, library, served_html
from tracedb.web.server import parts, questions
from tracedb.web.server.errors import GoneError, LimitError
from tracedb.web.server.site import Site
from tracedb.web.server.workers import GRACE_SECONDS, Workers, first_of

# Another name would be a web page's own, pointed at this machine. The port is free, since a tunnel can change it.
_HOSTS = ["127.0.0.1", "localhost"]
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_STATUSES = {GoneError: 410, LimitError: 422, NoMatchError: 404, TraceDBError: 400}
_NO_TOKEN = "This needs the token. Open the whole link that `tracedb serve` printed when it last started."

_Result = TypeVar("_Result")


def application(site: Site, token: str) -> Starlette:
    routes = _Routes(site)
    return Starlette(
        routes=[
            Route("/", routes.page),
            Route("/libraries/{name}", routes.library),
            Route("/api/parts/{name}", routes.part),
            Route("/api/runs", partial(routes.answer, needs=None)),
            Route("/api/query", partial(routes.answer, needs="phrase")),
            Route("/api/sql", partial(routes.answer, needs="sql")),
            Route("/api/state", partial(routes.fact, parts.state)),
            Route("/api/completions", partial(routes.fact, questions.completions)),
        ],
        middleware=[
            Middleware(TrustedHostMiddleware, allowed_hosts=_HOSTS, www_redirect=False),
            Middleware(_TokenCheck, token=token),
        ],
        exception_handlers={TraceDBError: _refusal, RuntimeError: _fault, ClientDisconnect: lambda *_: Response()},
        lifespan=routes.lifespan,
    )


class _Routes:
    """Questions have workers of their own, so that slow ones leave the pages working."""

    def __init__(self, site: Site) -> None:
        self._site, self._html = site, served_html()
        limits = site.limits
        self._for_pages = Workers(site.database, 3, limits.part_seconds, "The command line has no such limit.")
        self._for_questions = Workers(site.database, 2, limits.question_seconds, "Narrow it, or use the command line.")

    @asynccontextmanager
    async def lifespan(self, _: Starlette) -> AsyncIterator[None]:
        """Two workers start while the browser does."""
        async with anyio.create_task_group() as starting:
            for _worker in range(2):
                starting.start_soon(self._start_worker)
            yield
            starting.cancel_scope.cancel()

    async def _start_worker(self) -> None:
        with suppress(TraceDBError):  # Ctrl-C can end it first
            await self._for_pages.run(parts.load)

    async def page(self, _: Request) -> Response:
        return HTMLResponse(self._html)

    async def library(self, request: Request) -> Response:
        if (name := request.path_params["name"]) not in LIBRARIES:
            raise NoMatchError(f'no library is called "{name}".')
        kept = {"Cache-Control": "private, max-age=86400"}
        return FileResponse(library(name).path, media_type="text/javascript", headers=kept)

    async def part(self, request: Request) -> Response:
        key = _parameters(request)
        scope = _converted({name: key.pop(name, None) for name in parts.PageScope.__struct_fields__}, parts.PageScope)
        job = partial(parts.part, self._site, request.path_params["name"], scope, key)
        return Response(await _while_wanted(request, self._for_pages, job), media_type="application/json")

    async def fact(self, job: Callable[[Site], object], request: Request) -> Response:
        return JSONResponse(await _while_wanted(request, self._for_pages, partial(job, self._site)))

    async def answer(self, request: Request, needs: str | None) -> Response:
        given = _parameters(request)
        if given.keys() & {"phrase", "sql"} != {needs} - {None}:
            raise TraceDBError("/api/query takes phrase=, /api/sql takes sql=, and /api/runs takes neither.")
        asked = _converted(given | {"between": request.query_params.getlist("between")}, questions.Asked)
        path = self._site.scratch / secrets.token_hex()
        job = partial(questions.write_answer, self._site, asked, path)
        try:
            await _while_wanted(request, self._for_questions if needs else self._for_pages, job)
        except BaseException:
            path.unlink(missing_ok=True)
            raise
        kind, name = ("text/csv", "tracedb.csv") if asked.format == "csv" else ("application/json", None)
        return FileResponse(path, media_type=kind, filename=name, background=BackgroundTask(path.unlink))


def _parameters(request: Request) -> dict[str, str]:
    return {name: value for name, value in request.query_params.items() if name != "token"}


def _converted(values: dict[str, Any], kind: type[_Result]) -> _Result:
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        raise TraceDBError(f"this request has a wrong parameter: {error}.") from None


async def _while_wanted(request: Request, workers: Workers, job: Callable[[], _Result]) -> _Result:
    """The page cancels a job by dropping its request."""

    async def dropped() -> NoReturn:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        await anyio.sleep(GRACE_SECONDS)
        raise ClientDisconnect

    return await first_of(partial(workers.run, job), dropped)


def _refusal(_: Request, error: Exception) -> Response:
    status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
    return Response(json.dumps({"error": str(error)}), status, media_type="application/json")


def _fault(_: Request, error: Exception) -> Response:
    print(*map(printable, str(error).splitlines()), sep="\n", file=sys.stderr)
    return JSONResponse({"error": "tracedb failed on this, which is a bug. Its terminal has the details."}, 500)


class _TokenCheck:
    """The token is in every URL, and never in a cookie, which a browser would also send to this host's other ports."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        allowed = scope["type"] == "lifespan" or secrets.compare_digest(
            Request(scope).query_params.get("token", "").encode(), self._token
        )
        await (self._app if allowed else PlainTextResponse(_NO_TOKEN, 403))(scope, receive, with_headers)
