"""HTTP/1.1 on the wire, where a request can be wrong before any route sees it.

The parser is h11. The faster httptools puts no bound on headers, and drops the body of a request
that offers to upgrade to HTTP/2, as Java's standard client does unasked.
"""

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

from crashlab_gateway.errors import error_response
from crashlab_kit.errors import invalid

MAX_HEAD_BYTES = 64 * 1024

_MALFORMED = invalid(
    f"The request is not valid HTTP/1.1, or its headers are over {MAX_HEAD_BYTES // 1024} KB."
)


class Http(H11Protocol):
    def send_400_response(self, msg: str) -> None:
        if self.conn.our_state in (h11.IDLE, h11.SEND_RESPONSE):  # No other reply has begun.
            reply = error_response(_MALFORMED)
            headers = [*reply.raw_headers, (b"connection", b"close")]
            head = h11.Response(status_code=400, reason="Bad Request", headers=headers)
            self.transport.write(self.conn.send(head) + bytes(reply.body))
            if self.cycle:
                self.cycle.disconnected = True
        self.transport.close()
