"""Redis behind TLS, on loopback."""

import socket
import ssl
import subprocess
import threading
from contextlib import suppress

import pytest

from gatekeeper.errors import BadInput
from gatekeeper.fleet.broker import Broker
from tests.service.deployment import Redis


def relay(source, target):
    with suppress(OSError):
        while data := source.recv(4096):
            target.sendall(data)


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    """The port, and a certificate for `localhost` that nobody has signed."""
    folder = tmp_path_factory.mktemp("tls")
    certificate, redis = folder / "certificate.pem", Redis(folder)
    subprocess.run(
        [
            *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", "key.pem"),
            *(
                "-out",
                certificate,
                "-subj",
                "/CN=localhost",
                "-addext",
                "subjectAltName=DNS:localhost",
            ),
        ],
        cwd=folder,
        check=True,
        capture_output=True,
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, folder / "key.pem")

    def serve():
        while listener.fileno() >= 0:
            with suppress(OSError):
                outer = context.wrap_socket(listener.accept()[0], server_side=True)
                inner = socket.create_connection(("127.0.0.1", redis.port))
                for ends in (outer, inner), (inner, outer):
                    threading.Thread(target=relay, args=ends, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield listener.getsockname()[1], certificate
    redis.stop()


def require(host, port, options=""):
    with Broker(f"rediss://:redis-password@{host}:{port}{options}") as broker:
        broker.require()


def test_a_certificate_must_be_trusted_and_name_the_host(secured):
    port, certificate = secured
    require("localhost", port, f"?ssl_ca_certs={certificate}")
    with pytest.raises(BadInput, match=r"self.signed"):
        require("localhost", port)
    with pytest.raises(BadInput, match="mismatch"):
        require("127.0.0.1", port, f"?ssl_ca_certs={certificate}")
