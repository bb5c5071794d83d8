"""A new certificate needs no restart."""

import shutil
import ssl
from contextlib import closing

import pytest

from harness import run_penstock
from harness.certificate import make_certificate


def test_a_reload_renews_the_certificate(site, tmp_path):
    def assert_is_trusted():
        with closing(site.tls_connection()) as secure:
            site.write_with_token(secure)
        site.postgres_client_with_tls().close()

    with closing(site.tls_connection()) as earlier:
        site.write_with_token(earlier)
        make_certificate(tmp_path)
        with pytest.raises(ssl.SSLCertVerificationError):
            assert_is_trusted()
        site.daemon.post("/v1/reload").ok()
        assert_is_trusted()
        site.write_with_token(earlier)

    site.key.write_text("not a key")
    site.daemon.configure(site.config().replace("[pool app]", "[pool other]"))
    assert "cannot start TLS" in site.daemon.post("/v1/reload")["error"]["message"]
    assert_is_trusted()


def test_check_reads_the_certificate_and_its_key(site, tmp_path):
    def check():
        return run_penstock("check", "--offline", "-c", site.daemon.config)

    assert check().status == 0
    shutil.copy(make_certificate(tmp_path, "other")[1], site.key)
    assert check().status == 1 and "cannot start TLS" in check().stderr
