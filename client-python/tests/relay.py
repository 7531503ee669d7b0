"""A relay in front of the real server, which records requests and can spoil replies."""

import threading
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from program import PATIENCE


@dataclass(frozen=True)
class Request:
    path: str
    headers: tuple[tuple[str, str], ...]
    body: bytes = field(repr=False)
    port: int
    """The client's, which tells its connections apart."""

    @property
    def route(self) -> str:
        segments = self.path.partition("?")[0].split("/")[3:]
        return ["list", "manifest", *segments[1:]][len(segments)]


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)


class Relay:
    def __init__(self, upstream: str) -> None:
        self.requests: list[Request] = []
        self.intercept: Callable[[Request, Reply], Reply | None] = lambda _, reply: reply
        """Gives the reply to send, or None to cut the connection."""
        self.is_holding = threading.Event()
        self.release = threading.Event()
        self._upstream = upstream.removeprefix("http://")
        self._server = _Server(self)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def close(self) -> None:
        self.release.set()
        self._server.shutdown()
        self._server.server_close()

    def take(self) -> list[Request]:
        """The requests since the last time."""
        taken, self.requests = self.requests, []
        return taken

    def take_routes(self) -> str:
        return " ".join(request.route for request in self.take())

    def hold_next_query(self) -> None:
        """Keeps one answer back until `release` is set."""

        def hold(request: Request, reply: Reply) -> Reply:
            if request.route == "query" and not self.is_holding.is_set():
                self.is_holding.set()
                self.release.wait(2 * PATIENCE)
            return reply

        self.intercept = hold

    def answer(self, method: str, request: Request) -> Reply | None:
        self.requests.append(request)
        with closing(HTTPConnection(self._upstream)) as upstream:
            upstream.request(method, request.path, request.body or None, dict(request.headers))
            response = upstream.getresponse()
            reply = Reply(response.status, response.read())
        return self.intercept(request, reply)


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, relay: Relay) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.relay = relay


class _Handler(BaseHTTPRequestHandler):
    # Connections stay open, so that a client has some to keep.
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = Request(self.path, tuple(self.headers.items()), body, self.client_address[1])
        reply = self.server.relay.answer(self.command, request)
        if reply is None:
            self.close_connection = True
            return
        self.send_response(reply.status)
        for name, value in (reply.headers | {"content-length": str(len(reply.body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

    do_POST = do_GET

    def log_message(self, *_: object) -> None:
        pass
