"""A loopback proxy that breaks a connection at a chosen message."""

import select
import socket
import threading
from contextlib import suppress


class CuttingProxy:
    def __init__(self, server_port):
        self._server_port = server_port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._plan = None

    def cut_at(self, message, *, delivered, meanwhile=lambda: None):
        """Once: drop the client's next such message, or else the answer to it."""
        self._plan = message, delivered, meanwhile

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_error):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._relay, args=[client], daemon=True).start()

    def _relay(self, client):
        address = ("127.0.0.1", self._server_port)
        with suppress(OSError), client, socket.create_connection(address) as server:
            while True:
                for source in select.select([client, server], [], [])[0]:
                    data = source.recv(65_536)
                    if not data or (source is client and self._cuts(data, server)):
                        return
                    (server if source is client else client).sendall(data)

    def _cuts(self, data, server):
        if not (self._plan and self._plan[0] in data):
            return False
        (_, delivered, meanwhile), self._plan = self._plan, None
        if delivered:
            server.sendall(data)
            server.recv(65_536)
        server.shutdown(socket.SHUT_RDWR)
        meanwhile()
        return True
