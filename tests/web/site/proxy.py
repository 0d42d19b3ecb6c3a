"""A reverse proxy that ends TLS, as the docs ask for in front of the service."""

import http.client
import ssl
import subprocess
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Forwarder(BaseHTTPRequestHandler):
    """Like nginx as it comes, it names the service and not itself in `Host`."""

    def forward(self):
        headers = {name: text for name, text in self.headers.items() if name.lower() != "host"}
        headers |= {"X-Forwarded-For": self.client_address[0], "X-Forwarded-Proto": "https"}
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with closing(http.client.HTTPConnection(*self.server.upstream)) as service:
            service.request(self.command, self.path, body, headers)
            answer = service.getresponse()
            self.send_response_only(answer.status)
            for name, text in answer.getheaders():
                self.send_header(name, text)
            self.end_headers()
            self.wfile.write(answer.read())

    do_GET = do_POST = forward  # noqa: N815


@contextmanager
def tls_proxy(folder, listener):
    """Yields its address, and forwards to the listener's."""
    key, certificate = folder / "proxy.key", folder / "proxy.crt"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=proxy"
    command = ["openssl", *request.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with ThreadingHTTPServer(("127.0.0.1", 0), Forwarder) as proxy:
        proxy.socket = context.wrap_socket(proxy.socket, True, do_handshake_on_connect=False)
        proxy.upstream = listener.getsockname()
        # A browser hangs up on a certificate that it does not know, and then comes again.
        proxy.handle_error = lambda *_: None
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"https://127.0.0.1:{proxy.server_port}"
        proxy.shutdown()
