"""A restart under systemd refuses no request, with a socket unit or without."""

import os
import re
import signal
import socket
from contextlib import closing

import pytest

from harness import ROOT, free_port, wait_until
from harness.pgwire import query
from harness.process import listens

from .support import load


class ServiceManager:
    """Does what systemd.service(5) and sd_notify(3) say of the store, for the package's unit."""

    def __init__(self, site, cleanup):
        unit = (ROOT / "conf/penstock.service").read_text()
        self.site, self.stored = site, []
        self.room = int(re.search(r"^FileDescriptorStoreMax=(\d+)$", unit, re.M)[1])
        self.variables = {"FDSTORE": re.search(r"^Environment=FDSTORE=(.*)$", unit, re.M)[1],
                          "NOTIFY_SOCKET": str(site.daemon.directory / "notify")}
        self.socket = cleanup.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        self.socket.bind(self.variables["NOTIFY_SOCKET"])
        self.socket.settimeout(60)
        cleanup.callback(self.empty_store)

    def empty_store(self, name=None):
        for entry in [entry for entry in self.stored if name in (None, entry[0])]:
            entry[1].close()
            self.stored.remove(entry)

    def start(self, after_barrier=lambda: None):
        self.site.daemon.process = self.site.start_activated(
            *(listener for _, listener in self.stored),
            LISTEN_FDNAMES=":".join(name for name, _ in self.stored), **self.variables)
        fields = {}
        while "READY" not in fields:
            text, descriptors, *_ = socket.recv_fds(self.socket, 1000, 16)
            fields = dict(line.split("=") for line in text.decode().splitlines())
            if "FDSTOREREMOVE" in fields:
                self.empty_store(fields["FDNAME"])
            for descriptor in descriptors:
                if "FDSTORE" in fields and len(self.stored) < self.room:
                    self.stored.append((fields["FDNAME"], socket.socket(fileno=descriptor)))
                else:
                    os.close(descriptor)
            if "BARRIER" in fields:
                after_barrier()

    def restart(self):
        self.site.daemon.stop()
        self.start()


@pytest.fixture
def manager(site, cleanup):
    """Its first restart is that of an upgrade from a daemon that has stored nothing."""
    manager = ServiceManager(site, cleanup)
    manager.restart()
    return manager


def test_restarts_on_systemds_sockets(site, cleanup):
    site.daemon.stop()
    local = cleanup.enter_context(socket.create_server(str(site.daemon.socket),
                                                       family=socket.AF_UNIX))
    tcp = cleanup.enter_context(socket.create_server(("127.0.0.1", site.port)))
    site.daemon.process = site.start_activated(tcp, local)
    with load(site, [site.write, lambda: site.write(delivery="queued")]) as await_progress:
        for _ in range(2):
            transaction = site.daemon.begin("app")
            stops = site.daemon.log.count("stopping once")
            site.daemon.signal(signal.SIGTERM)
            wait_until(lambda: site.daemon.log.count("stopping once") > stops)
            await_progress()
            site.commit(transaction)
            site.daemon.wait()
            site.daemon.process = site.start_activated(tcp, local)
            await_progress()
    assert "sockets are systemd's" in site.fail_to_take_over()
    with closing(site.tls_connection()) as secure:
        site.write_with_token(secure)


def test_restarts_of_the_packages_service(site, manager):
    def write_with_tls():
        with closing(site.tls_connection()) as secure:
            return site.write_with_token(secure)

    writers = [site.write, lambda: site.write(delivery="queued"), write_with_tls]
    with load(site, writers) as await_progress:
        for _ in range(3):
            manager.restart()
            await_progress()
    assert len(manager.stored) == 4
    assert "sockets are systemd's" in site.fail_to_take_over()


@pytest.mark.parametrize("end", [signal.SIGTERM, signal.SIGKILL])
def test_clients_wait_while_the_service_restarts(site, manager, end):
    site.daemon.signal(end)
    site.daemon.process.wait(60)
    with closing(site.daemon.connect()) as waiting, site.wire_client() as client:
        waiting.request("GET", "/healthz")
        manager.start()
        assert waiting.getresponse().status == 200
        assert ("1",) in client.log_in("app").ask(query("select 1"))


def test_a_restart_follows_the_configuration(site, manager):
    directory, port = site.daemon.directory, free_port()
    site.daemon.configure(site.config().replace("0666", "0600").replace(".6432", ".6433")
                          .replace(f":{site.port}\n", f":{port}\n"))
    manager.restart()
    site.write()
    assert site.daemon.socket.stat().st_mode & 0o777 == 0o600
    assert [path.name for path in directory.glob(".s.PGSQL.*")] == [".s.PGSQL.6433"]
    assert listens(port) and not listens(site.port)


def test_a_stored_listener_that_is_in_the_way(site, manager, cleanup):
    """The two addresses cannot both be bound, and systemd closes its copy in the background."""
    def close_late():
        wait_until(lambda: "waiting for systemd" in site.daemon.log
                   or site.daemon.process.poll() is not None)
        assert site.daemon.process.poll() is None, site.daemon.log
        for copy in copies:
            copy.close()

    copies = [cleanup.enter_context(listener.dup()) for _, listener in manager.stored]
    site.daemon.configure(site.config().replace(f"127.0.0.1:{site.port}\n",
                                                f"[::ffff:127.0.0.1]:{site.port}\n"))
    site.daemon.stop()
    manager.start(close_late)
    with closing(site.tls_connection()) as secure:
        site.write_with_token(secure)


def test_a_socket_file_that_was_removed_is_made_again(site, manager):
    site.daemon.socket.unlink()
    manager.restart()
    site.write()


def test_a_start_after_the_service_was_stopped(site, manager):
    site.daemon.stop()
    manager.empty_store()
    assert not listens(site.port)
    manager.start()
    site.write()


def test_a_socket_from_systemd_that_is_not_configured(site):
    site.daemon.stop()
    with socket.create_server(("127.0.0.1", 0)) as other:
        assert site.start_activated(other).wait(60) == 1
    assert "a socket that the configuration does not name" in site.daemon.log
