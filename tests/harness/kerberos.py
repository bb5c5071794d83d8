"""A Kerberos realm on loopback."""

import os
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from .process import LOOPBACK, free_port, listens, spawn, wait_until

REALM = "PENSTOCK.TEST"


@contextmanager
def kdc(directory: Path, keytabs: Mapping[str, Path]) -> Iterator[dict[str, str]]:
    """Writes each principal's keytab, and gives the environment that leads to the KDC."""
    port = free_port()
    listen = f"{LOOPBACK}:{port}"
    (directory / "krb5.conf").write_text(f"""
        [libdefaults]
        default_realm = {REALM}
        dns_lookup_kdc = false
        dns_lookup_realm = false
        dns_canonicalize_hostname = false
        rdns = false
        qualify_shortname = ""
        [realms]
        {REALM} = {{
            kdc = {listen}
            kdc_listen = {listen}
            kdc_tcp_listen = {listen}
            database_name = {directory}/principals
            key_stash_file = {directory}/stash
        }}
        """.replace("\n        ", "\n"))
    settings = dict.fromkeys(["KRB5_CONFIG", "KRB5_KDC_PROFILE"], str(directory / "krb5.conf"))
    environment = {**os.environ, **settings}
    subprocess.run(["/usr/sbin/kdb5_util", "create", "-s", "-r", REALM, "-P", "master"],
                   env=environment, check=True, capture_output=True)
    script = "".join(f"addprinc -randkey {name}\nktadd -k {path} {name}\n"
                     for name, path in keytabs.items())
    subprocess.run(["/usr/sbin/kadmin.local"], env=environment, text=True, input=script,
                   check=True, capture_output=True)

    with spawn(["/usr/sbin/krb5kdc", "-n"], env=environment) as server:
        try:
            wait_until(lambda: listens(port), "the KDC")
            yield settings
        finally:
            server.terminate()
