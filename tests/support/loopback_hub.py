"""A stand-in for the Hugging Face Hub on loopback. It answers the requests that huggingface_hub's source makes."""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

TOKEN = "token-of-this-test"


def blob_id(content):
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()


@dataclass
class Repository:
    private: bool
    commits: list = field(default_factory=lambda: [{".gitattributes": b""}])
    """The files after each commit."""
    tags: dict = field(default_factory=dict)

    @property
    def head(self):
        return f"{len(self.commits) - 1:040x}"

    def tagged(self, tag):
        return self.commits[int(self.tags[tag], 16)]


class Hub(ThreadingHTTPServer):
    """Parquet files go by Git LFS, and the others within the commit."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories, self.large_files, self.requests = {}, {}, []
        self.failing = None
        """The action that gets a server error."""
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, path, body):
        if path == "/api/repos/create":
            asked = json.loads(body)
            name = f"{asked['organization']}/{asked['name']}"
            status = 409 if name in self.repositories else 200
            self.repositories.setdefault(name, Repository(asked["visibility"] == "private"))
            return status, {"url": f"{self.url}/datasets/{name}"}
        if path == "/api/validate-yaml":
            return 200, {}
        if path.endswith(".git/info/lfs/objects/batch"):
            wanted = json.loads(body)["objects"]
            return 200, {
                "objects": [o | {"actions": {"upload": {"href": f"{self.url}/lfs/{o['oid']}"}}} for o in wanted]
            }
        if path.startswith("/lfs/"):
            self.large_files[hashlib.sha256(body).hexdigest()] = body
            return 200, {}
        name, action, revision = re.fullmatch(r"/api/datasets/([^/]+/[^/]+)/?(\w*)/?(.*)", path).groups()
        if action == self.failing:
            return 500, {"error": "out of order"}
        return self.act(name, self.repositories[name], action, revision, body)

    def act(self, name, repository, action, revision, body):
        files = repository.commits[-1]
        match action:
            case "":
                return 200, {"id": name, "private": repository.private, "sha": repository.head}
            case "revision":
                return self.act(name, repository, "", revision, body)
            case "refs":
                tags = [{"name": t, "ref": f"refs/tags/{t}", "targetCommit": c} for t, c in repository.tags.items()]
                return 200, {"branches": [], "converts": [], "tags": tags}
            case "tree":
                return 200, [{"type": "file", "path": p, "size": len(c), "oid": blob_id(c)} for p, c in files.items()]
            case "preupload":
                return 200, {"files": [self.mode(file["path"], files) for file in json.loads(body)["files"]]}
            case "commit":
                header, *operations = map(json.loads, body.splitlines())
                if header["value"]["parentCommit"] != repository.head:
                    return 412, {"error": "the branch has moved"}
                repository.commits.append(self.changed(files, operations))
                page = f"{self.url}/datasets/{name}/commit/{repository.head}"
                return 200, {"commitUrl": page, "commitOid": repository.head}
            case "tag":
                repository.tags[json.loads(body)["tag"]] = revision
                return 200, {}
        return 404, {}

    def mode(self, path, files):
        large = path.endswith(".parquet")
        known = path in files and (hashlib.sha256(files[path]).hexdigest() if large else blob_id(files[path]))
        return {"path": path, "uploadMode": "lfs" if large else "regular", "shouldIgnore": False, "oid": known or None}

    def changed(self, files, operations):
        files = dict(files)
        for operation in operations:
            value = operation["value"]
            if operation["key"] == "deletedFile":
                del files[value["path"]]
            elif operation["key"] == "lfsFile":
                files[value["path"]] = self.large_files[value["oid"]]
            else:
                files[value["path"]] = base64.b64decode(value["content"])
        return files


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, body = unquote(urlsplit(self.path).path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(path)
        if path.startswith("/lfs/") or self.headers.get("Authorization") == f"Bearer {TOKEN}":
            status, answer = self.server.answer(path, body)
        else:
            status, answer = 401, {"error": "Invalid credentials"}
        content = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass
