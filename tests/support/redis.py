"""A real Redis on loopback, which forgets everything when it stops."""

import signal
from contextlib import suppress

from redis import Redis, RedisError

from tests.support.daemon import Daemon
from tests.support.programs import require

PASSWORD = "redis-s3cret"


class RedisServer(Daemon):
    def __init__(self, folder, tls=None):
        """Given what `Authority.issue` gives, it speaks only TLS."""
        super().__init__(folder / "redis.log")
        self.folder = folder
        self.url = f"redis://:{PASSWORD}@127.0.0.1:{self.port}/0"
        self._listening = ["--port", str(self.port)]
        if tls:
            self.url = f"rediss{self.url.removeprefix('redis')}?ssl_ca_certs={tls['tls_ca_file']}"
            self._listening = ["--port", "0", "--tls-port", str(self.port)]
            self._listening += ["--tls-cert-file", tls["tls_cert_file"], "--tls-auth-clients", "no"]
            self._listening += ["--tls-key-file", tls["tls_key_file"]]

    def start(self):
        command = [require("redis-server"), "--bind", "127.0.0.1", *self._listening]
        command += ["--save", "", "--requirepass", PASSWORD]
        return self.launch(command, self._answers, cwd=self.folder)

    def kill(self):
        self.stop(signal.SIGKILL)

    def client(self):
        return Redis.from_url(self.url)

    def _answers(self):
        with suppress(RedisError), self.client() as client:
            return client.ping()
        return False
