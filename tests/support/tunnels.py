"""An HTTP proxy on loopback that tunnels to one port, and lists what it was asked for."""

import http.server
import select
import socket

from support.manifests import serving


class _Tunnel(http.server.BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.server.asked.append((self.path, self.headers.get("Proxy-Authorization")))
        with socket.create_connection(("127.0.0.1", self.server.target_port)) as target:
            self.send_response(200)
            self.end_headers()
            other = {self.connection: target, target: self.connection}
            while True:
                source = select.select(other, [], [])[0][0]
                data = source.recv(65536)
                if not data:
                    return
                other[source].sendall(data)

    def log_message(self, *arguments):
        pass


def tunnel_to(port):
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Tunnel)
    server.target_port, server.asked, server.url = port, [], f"http://127.0.0.1:{server.server_port}"
    return serving(server)
