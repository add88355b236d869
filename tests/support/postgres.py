"""A real PostgreSQL on loopback, set up as a managed one is: its operator is no superuser."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psycopg

from tests.support.daemon import Daemon
from tests.support.disks import SmallDisk
from tests.support.programs import require

PASSWORD = "pg-s3cret"


class PostgresServer(Daemon):
    stop_signal = signal.SIGINT  # A fast shutdown, which does not wait for clients.

    def __init__(self, folder, *, durable=False, tls=None, megabytes=None):
        """Given what `Authority.issue` gives, it admits only its superuser in clear text.

        Given `megabytes`, its tables are on a disk of that size, which lasts until it is left.
        """
        super().__init__(folder / "postgres.log")
        self._numbers = itertools.count(1)
        self._data = None
        self._durable = durable
        self._tls = tls
        self._megabytes = megabytes
        self._disk = None

    def start(self):
        if self._data is None:
            self._create()
        command = [require("postgres"), "-D", self._data / "cluster", "-p", str(self.port)]
        command += ["-h", "127.0.0.1", "-k", "", "-c", "shared_buffers=32MB"]
        # Without fsync a commit still survives any crash but the machine's.
        command += [] if self._durable else ["-F"]
        command += ["-l"] if self._tls else []
        under = self._disk.entered if self._disk else []
        return self.launch([*under, *command], self._answers, **self._as_owner())

    def disk_full(self):
        return self._disk.full()

    def kill(self):
        """Stop dead, so that the next start recovers from the write-ahead log."""
        self.stop(signal.SIGQUIT)

    def url(self, database="postgres", login="postgres"):
        """By default, as the superuser."""
        return f"postgresql://{login}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_login(self, rights=""):
        login = f"login{next(self._numbers)}"
        sql(self.url(), f"CREATE ROLE {login} LOGIN PASSWORD '{PASSWORD}' {rights}")
        return login

    def new_database(self, rights="CREATEROLE"):
        """The URL of an empty database, as the login that owns it."""
        login, database = self.new_login(rights), f"ledger{next(self._numbers)}"
        sql(self.url(), f"CREATE DATABASE {database} OWNER {login}")
        return self.url(database, login)

    def drop_databases(self):
        for (name,) in sql(self.url(), "SELECT datname FROM pg_database WHERE datname ~ '^ledger'"):
            sql(self.url(), f"DROP DATABASE {name} WITH (FORCE)")

    def __exit__(self, *error):
        super().__exit__(*error)
        if self._disk:
            self._disk.close()
        if self._data:
            shutil.rmtree(self._data)

    def _create(self):
        initdb = require("initdb")
        # PostgreSQL will not run as root, and no other user can enter pytest's folders.
        self._data = Path(tempfile.mkdtemp(prefix="crashlab-postgres-"))
        if os.geteuid() == 0:
            shutil.chown(self._data, "nobody")
        password = self._data / "password"
        password.write_text(PASSWORD)
        password.chmod(0o644)
        command = [initdb, "-D", "cluster", "-U", "postgres", "--pwfile", password, "--no-sync"]
        command += ["--auth", "scram-sha-256", "--encoding", "UTF8", "--locale", "C"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self._as_owner())
        if self._tls:
            self._require_tls(self._data / "cluster")
        if self._megabytes:
            self._disk = SmallDisk(self._data / "cluster/base", self._megabytes, **self._as_owner())

    def _require_tls(self, cluster):
        for name, setting in {"server.crt": "tls_cert_file", "server.key": "tls_key_file"}.items():
            shutil.copy(self._tls[setting], cluster / name).chmod(0o600)
            os.chown(cluster / name, cluster.stat().st_uid, -1)
        rules = "host all postgres all scram-sha-256\nhostssl all all all scram-sha-256\n"
        (cluster / "pg_hba.conf").write_text(rules)

    def _as_owner(self):
        return {"cwd": self._data, "user": "nobody" if os.geteuid() == 0 else None}

    def _answers(self):
        with suppress(psycopg.OperationalError):
            return sql(self.url(), "SELECT 1")
        return False


def sql(url, statements):
    """Run statements, and give the rows of the last."""
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statements)
        while cursor.nextset():
            pass
        return cursor.fetchall() if cursor.description else None


def database_of(url):
    return url.rpartition("/")[2]
