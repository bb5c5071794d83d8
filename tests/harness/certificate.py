"""A self-signed certificate for this machine."""

import subprocess
from pathlib import Path


def make_certificate(directory: Path, name: str = "server",
                     alt_name: str | None = None) -> tuple[Path, Path]:
    """Returns the certificate and its key. Its common name is `localhost`.

    It is for an address only if `alt_name` says so, as `IP:127.0.0.1` does.
    """
    extension = ["-addext", f"subjectAltName={alt_name}"] if alt_name else []
    certificate, key = directory / f"{name}.crt", directory / f"{name}.key"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=localhost", *extension,
                    "-keyout", key, "-out", certificate], check=True, capture_output=True)
    return certificate, key
