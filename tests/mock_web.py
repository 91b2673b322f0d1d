"""A loopback server that plays Bing, Commons and the picture hosts."""
import collections
import html
import io
import json
import socketserver
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

from PIL import Image

Request = collections.namedtuple("Request", "path query headers time")


def encoded(array, kind="JPEG", **options):
    file = io.BytesIO()
    Image.fromarray(array).save(file, kind, **options)
    return file.getvalue()


def bing_page(urls):
    details = (html.escape(json.dumps({"murl": url, "purl": f"{url}.html"})) for url in urls)
    links = "".join(f'<li><a class="iusc wide" m="{m}"><img></a></li>' for m in details)
    return f'<a class="other" m="{{}}"></a><a class="iusc" m="no JSON"></a><ul>{links}</ul>'.encode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, address = self.server, urlsplit(self.path)
        self.query = dict(parse_qsl(address.query))
        with server.lock:
            server.requests.append(Request(address.path, self.query, self.headers, time.monotonic()))
            server.busy += 1
            server.busiest = max(server.busiest, server.busy)
        time.sleep(server.latency)
        with server.lock:
            server.busy -= 1
        answer = server.routes.get(address.path, lambda handler: handler.reply(b"", 404))
        try:
            self.reply(answer) if isinstance(answer, bytes) else answer(self)
        except ConnectionError:
            pass

    def reply(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in {"Content_Type": "image/jpeg", "Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def pour(self, head, piece, pause=0.0):
        """Until the client hangs up; bounded in case it does not."""
        self.wfile.write(head)
        for _ in range(2000):
            self.wfile.write(piece)
            time.sleep(pause)

    def log_message(self, *_):
        pass


class Server(socketserver.ThreadingMixIn, HTTPServer):
    daemon_threads, request_queue_size = True, 64

    def __init__(self, host="127.0.0.1", latency=0.0):
        super().__init__((host, 0), Handler, bind_and_activate=False)
        socketserver.TCPServer.server_bind(self)  # HTTPServer's would look the name up
        self.server_activate()
        self.url, self.latency = f"http://{host}:{self.server_address[1]}", latency
        self.routes, self.requests, self.lock, self.busy, self.busiest = {}, [], threading.Lock(), 0, 0
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def host(self, name, answer):
        self.routes[f"/{name}"] = answer
        return f"{self.url}/{name}"

    def play_bing(self, urls, page_length=4, repeat_last=True):
        def answer(handler):
            first = int(handler.query["first"]) - 1
            past_end = urls[-page_length:] if repeat_last else []
            handler.reply(bing_page(urls[first:first + page_length] or past_end))
        self.host("images/async", answer)

    def asked(self, path):
        return [request for request in self.requests if request.path == path]
