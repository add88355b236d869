"""Servers that stand for somebody else's, and count who reached them."""

import ssl
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(200)
        self.send_header("Content-Length", "4")
        self.end_headers()
        self.wfile.write(b"real")

    do_POST = do_GET

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    connections = 0
    tls = None

    def finish_request(self, request, client):
        self.connections += 1
        with suppress(OSError), self.tls.wrap_socket(request, True) if self.tls else request as it:
            super().finish_request(it, client)


@contextmanager
def real_server(host="127.0.0.1", port=0, certificate=None):
    """It answers every request with the word `real`."""
    with _Server((host, port), _Handler) as server:
        if certificate:
            server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            certificate.configure_cert(server.tls)
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
