"""A stand-in for the Hugging Face hub on loopback, serving one folder as one model."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODEL = "someone/tiny"
COMMIT = "ab" * 20


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        path, files = self.path.partition("?")[0], self.server.files
        if self.server.fault == "down":
            return
        if "/tree/" in path:
            listing = [
                {"type": "file", "path": name, "size": len(data), "oid": digest(data)}
                for name, data in files.items()
            ]
            content = json.dumps(listing).encode()
        elif path.startswith("/api/"):
            siblings = [{"rfilename": name} for name in files]
            content = json.dumps({"id": MODEL, "sha": COMMIT, "siblings": siblings}).encode()
        else:
            content = files[path.rpartition("/")[2]]
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("ETag", f'"{digest(content)}"')
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        if self.server.fault == "damaged" and path.endswith(".safetensors"):
            content = content[:-4] + b"oops"
        if self.command == "GET":
            self.wfile.write(content)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


def digest(content):
    return hashlib.sha256(content).hexdigest()


@contextmanager
def serve(folder, cache):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files = {file.name: file.read_bytes() for file in folder.iterdir()}
        server.fault, server.requests = None, []
        server.variables = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(cache),
            "HF_HUB_CACHE": str(cache / "hub"),
            "HF_HUB_OFFLINE": "0",
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
