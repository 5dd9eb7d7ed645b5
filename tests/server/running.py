"""Starts `cince serve` as a process of its own, on loopback."""

import os
import re
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile

import httpx

CINCE = [sys.executable, "-c", "from cince_index.cli.app import main; main()"]
ACME = "acme-key-0123456789"
READER = "reader-key-0123456789"
ADMIN = "admin-key-0123456789"
KEYS = f"""
[acme]
key = "{ACME}"
write = true
indexes = ["shop"]
filter = {{ tenant = "acme" }}

[reader]
key = "{READER}"

[admin]
key = "{ADMIN}"
write = true
"""


class Server:
    def __init__(self, process, log_file):
        self.process = process
        self._log_file = log_file
        while not (listening := re.search(r"running on (http://\S+)", self.log)):
            assert process.poll() is None, self.log
            time.sleep(0.05)
        self.url = listening[1]
        self.http = httpx.Client(base_url=self.url, timeout=120, trust_env=False)
        while not self._is_ready():
            assert process.poll() is None, self.log
            time.sleep(0.05)

    @property
    def log(self):
        return Path(self._log_file.name).read_text()

    def get(self, path, key=None, **headers):
        return self.http.get(path, headers=headers | bearer(key))

    def post(self, path, key=None, /, **body):
        return self.http.post(path, json=body, headers=bearer(key))

    def ask(self, path, key=None, /, **body):
        reply = self.post(path, key, **body)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def _is_ready(self):
        try:
            return self.get("/ready").is_success
        except httpx.TransportError:
            return False


def bearer(key):
    return {"Authorization": f"Bearer {key}"} if key else {}


def message(reply):
    return reply.status_code, reply.json()["error"]["message"]


@contextmanager
def serving(*arguments, **environment):
    with NamedTemporaryFile() as log_file:
        command = [*CINCE, "serve", *map(str, arguments), "--port", "0"]
        process = subprocess.Popen(command, stdout=log_file, stderr=log_file, env=os.environ | environment)
        try:
            server = Server(process, log_file)
            with closing(server.http):
                yield server
        finally:
            process.terminate()
            process.wait(60)
