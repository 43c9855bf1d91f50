"""Real Redis and PostgreSQL servers of our own, on free loopback ports.

Tests take the `redis` and `postgres` fixtures: empty stores, each with a `url`. A conftest gets
them by importing those two, `redis_server` and `postgres_server`. Benchmarks use
`with RedisServer() as redis` and `with PostgresServer() as postgres`.
"""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
import pytest
import redis as redis_client

from tests.support.needs import needed


class NotInstalled(Exception):
    pass


def _program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    if found := shutil.which(name) or (debian and str(debian[-1])):
        return found
    raise NotInstalled(name)


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class _Server:
    """Keeps its port and its files across `stop`, `kill` and `start`."""

    stop_signal = signal.SIGTERM
    account = None
    process = None

    def __init__(self, *options):
        """`options` are more of the program's arguments."""
        self._options = options

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="memory-steward-store-"))
        self.port = _free_port()
        try:
            self._prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    def start(self):
        """Return once it answers. A server that is running is left as it is."""
        log = self.folder / "log"
        deadline = time.monotonic() + 60
        while not (self.running and self._answers()):
            assert time.monotonic() < deadline, log.read_text()[-2000:]
            # PostgreSQL will not start until the last children of a killed server have gone.
            if not self.running:
                with log.open("a") as output:
                    self.process = self._spawn(self._command(), stdout=output, stderr=output)
            time.sleep(0.02)

    def stop(self):
        if self.running:
            self.thaw()
            self.process.send_signal(self.stop_signal)
            self.process.wait()

    def kill(self):
        self._signal(signal.SIGKILL)
        self.process.wait()

    def freeze(self):
        self._signal(signal.SIGSTOP)

    def thaw(self):
        self._signal(signal.SIGCONT)

    @contextmanager
    def frozen(self):
        self.freeze()
        try:
            yield
        finally:
            self.thaw()

    @contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def _signal(self, number):
        # PostgreSQL's children each lead a process group of their own.
        self.process.send_signal(number if number == signal.SIGCONT else signal.SIGSTOP)
        parent = str(self.process.pid)
        table = subprocess.check_output(["ps", "-A", "-o", "pid=", "-o", "ppid="], text=True)
        for pid, its_parent in map(str.split, table.splitlines()):
            if its_parent == parent:
                with suppress(ProcessLookupError):
                    os.kill(int(pid), number)
        self.process.send_signal(number)

    def _spawn(self, command, **options):
        # Popen's own `user` would make it fork, which is not safe beside gRPC.
        switch = ["setpriv", "--reuid", self.account] if self.account else []
        return subprocess.Popen([*switch, *command], cwd=self.folder, **options)

    def _prepare(self):
        pass


class RedisServer(_Server):
    """It writes its log before it replies, which outlasts `kill`, but waits for no disk."""

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}"

    def call(self, *command):
        with redis_client.Redis.from_url(self.url, retry=None, socket_timeout=10) as client:
            return client.execute_command(*command)

    def reset(self):
        self.call("FLUSHALL")

    def _command(self):
        place = ["--bind", "127.0.0.1", "--port", str(self.port)]
        durable = ["--appendonly", "yes", "--appendfsync", "no", "--save", ""]
        return [_program("redis-server"), *place, *durable, *self._options]

    def _answers(self):
        with suppress(redis_client.ConnectionError):
            return self.call("PING")


def redis_cluster(stack):
    """Two nodes with half of the slots each, which stop when the `ExitStack` closes."""
    nodes = []
    for first_slot in (0, 8192):
        bus = str(_free_port())
        node = stack.enter_context(RedisServer("--cluster-enabled", "yes", "--cluster-port", bus))
        node.call("CLUSTER", "ADDSLOTSRANGE", first_slot, first_slot + 8191)
        for other in nodes:
            other.call("CLUSTER", "MEET", "127.0.0.1", node.port, bus)
        nodes.append(node)
    deadline = time.monotonic() + 60
    while not all(b"cluster_state:ok" in node.call("CLUSTER", "INFO") for node in nodes):
        assert time.monotonic() < deadline, "The cluster did not form."
        time.sleep(0.05)
    return nodes


class PostgresServer(_Server):
    # A fast shutdown, which does not wait for clients to leave.
    stop_signal = signal.SIGINT
    # PostgreSQL refuses to run as root.
    account = "nobody" if os.geteuid() == 0 else None
    database = "postgres"
    _databases = 0

    @property
    def url(self):
        return f"postgresql://steward@127.0.0.1:{self.port}/{self.database}"

    def call(self, statement, *parameters):
        with psycopg.connect(self.url, autocommit=True, connect_timeout=10) as connection:
            cursor = connection.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.description else None

    def reset(self):
        """Make `url` name a new, empty database."""
        self._databases += 1
        self.call(f"CREATE DATABASE records_{self._databases}")
        used, self.database = self.database, f"records_{self._databases}"
        self.call(f"DROP DATABASE {used} WITH (FORCE)")

    def _prepare(self):
        options = ["--username=steward", "--auth=trust", "--encoding=UTF8", "--locale=C"]
        command = [_program("initdb"), *options, "--no-sync", "data"]
        if self.account:
            shutil.chown(self.folder, self.account)
        assert self._spawn(command, stdout=subprocess.DEVNULL).wait() == 0

    def _command(self):
        place = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        options = ["-c", "shared_buffers=32MB", *self._options]
        return [_program("postgres"), "-D", "data", *place, *options]

    def _answers(self):
        with suppress(psycopg.OperationalError):
            return self.call("SELECT 1")


def _for_the_session(server):
    try:
        with server:
            yield server
    except NotInstalled as error:
        needed(None, str(error))


def _emptied(server):
    if server.running:
        server.thaw()
    server.start()
    server.reset()
    return server


@pytest.fixture(scope="session")
def redis_server():
    yield from _for_the_session(RedisServer())


@pytest.fixture(scope="session")
def postgres_server():
    # A busy disk would make tests miss deadlines, and none of them cuts the power.
    yield from _for_the_session(PostgresServer("-c", "fsync=off"))


@pytest.fixture
def redis(redis_server):
    return _emptied(redis_server)


@pytest.fixture
def postgres(postgres_server):
    return _emptied(postgres_server)
