"""An OpenAI-compatible server on loopback, whose replies a test scripts."""

import json
import re
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import tomlkit

NAME = "test/scripted"
FRUIT = '{"spans": ["苹果", "香蕉"]}'


@dataclass
class Response:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def completion(content, ending="stop", **message):
    choice = {"finish_reason": ending, "message": {"role": "assistant", "content": content, **message}}
    return Response({"choices": [choice], "usage": {"prompt_tokens": 1000, "completion_tokens": 10}})


def error(status, message, code=None, **headers):
    return Response({"error": {"message": message, "code": code}}, status, headers)


@dataclass
class Received:
    body: dict
    headers: dict
    at: float

    @property
    def text(self):
        return "\n".join(message["content"] for message in self.body["messages"])

    @property
    def passage(self):
        return re.search(r"<passage>\n(.*)\n</passage>", self.body["messages"][-1]["content"], re.DOTALL)[1]


class ScriptedModel(ThreadingHTTPServer):
    """`script` turns a `Received` into a `Response`, or into the text of a reply."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = lambda request: FRUIT
        self.received = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Some tests' clients hang up on purpose."""

    def serve(self, root, **settings):
        """Name this server in a workspace's recipe."""
        set_recipe(root, "llm", **{"url": self.url, "model": NAME} | settings)


def set_recipe(root, section, **settings):
    path = root / "spanmill.toml"
    recipe = tomlkit.parse(path.read_text("utf-8")).unwrap()
    recipe.setdefault(section, {}).update(settings)
    path.write_text(tomlkit.dumps(recipe), "utf-8")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        request = Received(body, {name.lower(): value for name, value in self.headers.items()}, time.monotonic())
        self.server.received.append(request)
        response = self.server.script(request)
        response = completion(response) if isinstance(response, str) else response
        content = (response.body if isinstance(response.body, str) else json.dumps(response.body)).encode()
        self.send_response(response.status)
        for name, value in {
            "content_type": "application/json",
            "content_length": len(content),
            **response.headers,
        }.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
