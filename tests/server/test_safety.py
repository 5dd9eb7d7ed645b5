"""Safe defaults, limits, and what happens under load and at the end."""

import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from itertools import count
from select import select
from urllib.parse import urlsplit

import httpx
import pytest
from server.running import ADMIN, CINCE, KEYS, message, serving

from cince_index import Index, InputError
from cince_index.server import limits
from cince_index.server.errors import error_reply
from cince_index.server.settings import Settings

SEARCH = "/indexes/help/search"


def test_by_default_it_is_read_only_on_loopback_for_its_own_pages(help_server):
    assert help_server.url.startswith("http://127.0.0.1:")
    assert message(help_server.post("/indexes/help/delete", ids=["E21"]))[0] == 403
    for host, status in [("localhost:1", 200), ("[::1]", 200), ("shop.example", 421), ("[", 421)]:
        assert help_server.get("/indexes", Host=host).status_code == status
    for origin, status in [(help_server.url, 200), ("http://shop.example", 403), ("null", 403)]:
        reply = help_server.get("/indexes", Origin=origin)
        assert (reply.status_code, reply.headers.get("access-control-allow-origin")) == (status, None)
    assert help_server.get("/page/%2e%2e/app.py").status_code == 404


def test_a_host_and_an_origin_can_be_allowed(shop):
    allowing = ["--allow-host", "Search.example", "--allow-origin", "https://shop.example/"]
    with serving(shop, *allowing, CINCE_API_KEY=ADMIN) as server:
        assert server.get("/indexes", ADMIN, Host="search.example").is_success
        asking = {"Origin": "https://shop.example", "Access-Control-Request-Method": "POST"}
        assert server.http.options("/indexes/shop/search", headers=asking).is_success
        reply = server.get("/indexes", ADMIN, Origin="https://shop.example")
        assert reply.headers["access-control-allow-origin"] == "https://shop.example"
        assert server.get("/indexes", ADMIN, Origin="https://other.example").status_code == 403


@pytest.mark.parametrize(
    "settings",
    [{"host": "0.0.0.0"}, {"host": ""}, {"allowed_hosts": ["a.example"]}, {"allowed_origins": ["*"]}],
)
def test_serving_others_needs_a_key(settings):
    with pytest.raises(InputError, match="needs a key"):
        Settings(folders={}, **settings).checked_keys()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("filter =", "filtr =", "filtr: Extra inputs"),
        ('{ tenant = "acme" }', "{}", "filter: Dictionary should have at least 1"),
        ('tenant = "acme"', '"$is" = 1', "Bad filter"),
        ("write = true", 'write = "no"', "write: Input should be a valid boolean"),
        ('["shop"]', '["shp"]', "isn't served"),
        ("acme-key-0123456789", "short", "16 or more"),
        ("acme-key", "admin-key", "same key"),
        ("[admin]", '["acme/eu"]\nfilter = { tenant = "eu" }', "overlaps 'acme/'"),
        ("[acme]", "", "a table for each key"),
        (KEYS, "", "a table for each key"),
        ('6789"', "6789", "not TOML"),
    ],
)
def test_a_doubtful_keys_file_is_refused_without_showing_a_key(tmp_path, old, new, cause):
    (tmp_path / "keys.toml").write_text(KEYS.replace(old, new))
    with pytest.raises(InputError, match=cause) as refusal:
        Settings(folders={"shop": tmp_path}, keys_file=tmp_path / "keys.toml").checked_keys()
    assert "-key-" not in str(refusal.value)


@pytest.mark.parametrize(
    "settings",
    [{"allowed_hosts": ["a.example:1"]}, {"allowed_origins": ["a.example"]}, {"allowed_origins": ["null"]}],
)
def test_a_host_or_origin_that_could_never_match_is_refused(settings):
    with pytest.raises(InputError, match="such as"):
        Settings(folders={}, **settings).checked_keys()


def test_a_replaced_index_takes_no_write(shop, shop_original):
    with serving(shop, "--write") as server:
        shutil.rmtree(shop)
        shutil.copytree(shop_original, shop)
        assert server.post("/indexes/shop/add", records=[{"text": "Lost"}]).status_code == 503
        assert server.get("/ready").status_code == 503


def test_a_reply_has_a_limit_too(shop):
    with serving(shop, "--write") as server:
        server.ask("/indexes/shop/add", records=[{"text": "walrus" + " " * 150_000}])
        refused = server.post("/indexes/shop/search-many", queries=["walrus"] * 100, k=1)
        assert "Ask for fewer" in message(refused)[1]


def test_searches_go_on_while_embeddings_wait_for_another_s_write(shop):
    with serving(shop) as server, ThreadPoolExecutor() as pool:
        with closing(sqlite3.connect(shop / "index.sqlite")) as writer:
            writer.execute("BEGIN IMMEDIATE")
            waiting = [
                pool.submit(server.ask, "/v1/embeddings", model="shop:query", input="a") for _ in range(4)
            ]
            for _ in range(20):
                assert server.ask("/indexes/shop/search", query="battery")["hits"]
            assert not any(request.done() for request in waiting)
        assert all(request.result()["data"] for request in waiting)


def test_a_server_that_cannot_start_says_why_in_one_line(shop, shop_original, tmp_path):
    for arguments, cause in [([tmp_path], "holds no index"), ([shop, shop_original], "both named 'shop'")]:
        done = subprocess.run([*CINCE, "serve", *arguments], capture_output=True, text=True, check=False)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1)
        assert cause in done.stderr


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        (SEARCH, {"query": "a", "k": 1001}, "k: Input should be less than or equal to 1000"),
        (SEARCH, {"query": "a" * 10_001}, "query: String should have at most 10000"),
        (SEARCH, {"query": "a", "top_k": 3}, "top_k: Extra inputs"),
        (SEARCH, {"query": "a", "filter": {"a": {"$like": 1}}}, "unknown operator"),
        (SEARCH, {"query": "a", "query_encoders": ["/etc"]}, "/etc"),
        (f"{SEARCH}-many", {"queries": ["a"] * 101}, "at most 100 items"),
        (f"{SEARCH}-many", {"queries": ["a"] * 11, "k": 1000}, "10,000 at most"),
        (f"{SEARCH}-by-vector", {"vector": [1.0]}, "1024"),
        ("/v1/embeddings", {"model": "help", "input": [[1, 2]]}, "no token numbers"),
        ("/v1/embeddings", {"model": "help", "input": ""}, "isn't empty"),
        (f"{SEARCH}-by-vector", {"vector": [""] * 100_000}, "vector"),
        (SEARCH, dict.fromkeys(map(str, range(1000))), "1,000 fields"),
    ],
    ids=range(12),
)
def test_a_bad_request_is_refused_with_the_cause(help_server, path, body, cause):
    status, said = message(help_server.post(path, **body))
    assert status == 422
    assert cause in said


@pytest.mark.parametrize(
    "content", ['{"query": ', "[" * 100_000, '{"query": "a", "filter": {"a": NaN}}', b"\xff"]
)
def test_a_malformed_body_is_refused(help_server, content):
    reply = help_server.http.post(SEARCH, content=content, headers={"Content-Type": "application/json"})
    assert message(reply)[0] in (400, 422)


def begin_request(server, length, start=""):
    address = urlsplit(server.url)
    connection = socket.create_connection((address.hostname, address.port), timeout=30)
    headers = f"Host: localhost\r\nContent-Type: application/json\r\n{length}"
    connection.sendall(f"POST {SEARCH} HTTP/1.1\r\n{headers}\r\n\r\n{start}".encode())
    return connection


def test_a_large_body_is_refused_before_it_is_sent_or_once_it_has_grown(help_server):
    with begin_request(help_server, f"Content-Length: {limits.BODY_BYTES + 1}") as connection:
        assert b" 413 " in connection.recv(1000)
    chunks = (b" " * 100_000 for _ in range(limits.BODY_BYTES // 100_000 + 1))
    assert message(help_server.http.post(SEARCH, content=chunks))[0] == 413


@pytest.mark.parametrize(
    ("requests", "size"),
    [(limits.OPEN_REQUESTS, 10), (limits.OPEN_BODY_BYTES // limits.BODY_BYTES, limits.BODY_BYTES - 1)],
)
def test_an_overloaded_server_answers_503_and_recovers(help_server, requests, size):
    with ExitStack() as stack:
        unfinished = (
            begin_request(help_server, f"Content-Length: {size + 1}", " " * size) for _ in range(requests + 1)
        )
        answered, _, _ = select(list(map(stack.enter_context, unfinished)), [], [], 20)
        reply = answered[0].recv(1000)
        assert b" 503 " in reply
        assert b"retry-after: 1" in reply
        assert help_server.get("/health").is_success
    assert any(help_server.post(SEARCH, query="a").is_success for _ in range(1000))


def test_keys_and_texts_stay_out_of_the_log(shop, keys_file):
    with serving(shop, "--write", "--keys", keys_file) as server:
        server.ask("/indexes/shop/add", ADMIN, records=[{"text": "walrus"}])
        server.post("/indexes/shop/search", ADMIN, query="walrus", k="walrus")
        server.get(f"/indexes/walrus?key={ADMIN}", "walrus")
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(60) == 0
        assert "Application shutdown complete" in server.log
        assert "walrus" not in server.log
        assert ADMIN not in server.log
    assert not (shop / "index.sqlite-wal").exists()  # The index was closed.


def test_an_unforeseen_error_s_message_is_neither_sent_nor_logged(caplog):
    reply = error_reply(KeyError("walrus"))
    assert reply.status_code == 500
    assert "KeyError" in caplog.text
    assert "walrus" not in caplog.text + json.loads(reply.body)["error"]["message"]


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGKILL, signal.SIGTERM])
def test_a_server_that_ends_during_writes_has_all_that_it_acknowledged(shop, ending):
    def write(client):
        with suppress(httpx.TransportError):
            for number in count():
                records = [{"id": f"{client}-{number}-{part}", "text": f"Note {number}"} for part in range(3)]
                acknowledged.extend(server.ask("/indexes/shop/add", records=records)["ids"])
                if len(acknowledged) > 150:
                    os.kill(server.process.pid, ending)

    acknowledged = []
    with serving(shop, "--write") as server, ThreadPoolExecutor() as pool:
        list(pool.map(write, range(4)))
    with Index.open(shop) as index:
        assert len(index.get(acknowledged)) == len(acknowledged) > 150
        assert index.count({"tenant": {"$exists": False}}) % 3 == 0  # No write is there in part.
