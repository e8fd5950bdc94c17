"""A small web shop on `http.server` and its scripted customers, which write the demos' log."""

import io
import logging
import random
from collections.abc import Iterator
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import zip_longest
from socketserver import TCPServer
from threading import Thread
from urllib.parse import parse_qsl, urlsplit

_LOOPBACK, _TIMEOUT_SECONDS = "127.0.0.1", 10
_CONCURRENT_CUSTOMERS = 5
_FAULT_PERIOD = 100
_USERS = ("alice", "bob", "carol", "dave", "erin", "frank", "grace", "heidi")
_MESSAGES = {
    "/login": "user {user} logged in from {address}",
    "/view": "served product page {item} in {size} bytes",
    "/add": "added item {item} to the cart",
    "/pay": "payment of {amount} EUR accepted",
    "/decline": "payment declined by the bank, retrying",
    "/order": "order {item} confirmed",
    "/logout": "user {user} logged out",
}


def record_log(session_count: int) -> list[str]:
    """Serve `session_count` customers, of whom one in a hundred misbehaves, and return the log."""
    handler = logging.StreamHandler(stream := io.StringIO())
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    logger = logging.Logger("shop")
    logger.addHandler(handler)

    class ShopHandler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            url = urlsplit(self.path)
            fields = dict(parse_qsl(url.query), address=self.client_address[0])
            logger.info("session=%s %s", fields["session"], _MESSAGES[url.path].format(**fields))
            self.send_response_only(HTTPStatus.NO_CONTENT)
            self.end_headers()

    class ShopServer(HTTPServer):
        server_bind = TCPServer.server_bind  # The inherited one looks up the host's name.

    with ShopServer((_LOOPBACK, 0), ShopHandler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            for path in _generate_requests(session_count):
                connection = HTTPConnection(_LOOPBACK, server.server_address[1], _TIMEOUT_SECONDS)
                with closing(connection):
                    connection.request("GET", path)
                    connection.getresponse()
        finally:
            server.shutdown()
    return stream.getvalue().splitlines()


def _generate_requests(session_count: int) -> Iterator[str]:
    rng = random.Random(0)
    for first in range(0, session_count, _CONCURRENT_CUSTOMERS):
        numbers = range(first, min(first + _CONCURRENT_CUSTOMERS, session_count))
        for paths in zip_longest(*(_script_session(number, rng) for number in numbers)):
            yield from filter(None, paths)


def _script_session(number: int, rng: random.Random) -> list[str]:
    actions = ["login", *["view"] * rng.randint(1, 3)]
    if number % _FAULT_PERIOD == _FAULT_PERIOD // 2:
        is_unpaid = number // _FAULT_PERIOD % 2
        actions += ["add", "order"] if is_unpaid else ["add", *["decline"] * 25]
    elif rng.random() < 0.6:
        actions += ["add", "pay", "order"]
    query = f"session={rng.getrandbits(28):07x}{number % 10}&user={rng.choice(_USERS)}"
    return [
        f"/{action}?{query}&item={rng.randrange(900)}&size={rng.randrange(2000, 9000)}"
        f"&amount={rng.uniform(5, 90):.2f}"
        for action in [*actions, "logout"]
    ]
