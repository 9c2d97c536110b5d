"""Bytes on the wire: HTTP requests, and git's own protocol."""

import json
import os
import re
import subprocess
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

from tests.fake_github import registration
from tests.fake_github.state import HttpError


def git_backend(request, repository, rest):
    env = {
        "PATH": os.environ["PATH"],
        "GIT_PROJECT_ROOT": str(repository.path),
        "GIT_HTTP_EXPORT_ALL": "1",
        "PATH_INFO": rest,
        "REQUEST_METHOD": request.method,
        "QUERY_STRING": request.raw_query,
        "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
        "HTTP_GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
    }
    done = subprocess.run(["git", "http-backend"], input=request.body, env=env, capture_output=True)
    head, _, content = done.stdout.partition(b"\r\n\r\n")
    request.reply_headers |= dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
    return int(request.reply_headers.pop("Status", "200")[:3]), content


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _handle(self):
        url, github = urlsplit(self.path), self.server.github
        request = SimpleNamespace(
            method=self.command,
            path=url.path.removeprefix("/api/v3"),
            raw_query=url.query,
            query=dict(parse_qsl(url.query)),
            headers=self.headers,
            body=self.rfile.read(int(self.headers.get("Content-Length", 0))),
            reply_headers={"Content-Type": "application/json"},
        )
        try:
            if git := re.fullmatch(r"/([^/]+/[^/]+)\.git(/.*)", url.path):
                status, content = github.serve_git(request, *git.groups())
            elif registration.is_page(url.path):
                status, content = registration.page(github, request)
            else:
                request.json = json.loads(request.body) if request.body else None
                status, document = github.answer(request)
                content = b"" if status == 204 else json.dumps(document).encode()
        except HttpError as error:
            status, content = error.status, json.dumps(error.body).encode()
            request.reply_headers |= error.headers
        self.send_response(status)
        for name, value in (request.reply_headers | {"Content-Length": len(content)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_DELETE = _handle

    def handle(self):
        with suppress(ConnectionError):  # the caller gave up, or was killed
            super().handle()

    def log_message(self, *_):
        pass
