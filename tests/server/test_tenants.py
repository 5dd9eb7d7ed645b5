"""A key with a filter sees and changes nothing of another tenant."""

import pytest
from server.running import ACME, ADMIN, READER, bearer, message, serving

from cince_index import Index

THEIRS = [f"globex-{number}" for number in range(4, 28)]
OWN = [f"own-{number}" for number in range(4)]
FILTERS = [None, {"tenant": "globex"}, {"$or": [{"tenant": "globex"}, {"tenant": "acme"}]}, {"$id": THEIRS}]


def attempts(dim):
    """Return, for each route with a body, what a tenant might send to get at the other's records."""
    filtered = {
        "search": [{"query": "refunds at globe", "k": 50, "snippet": 50}],
        "search-many": [{"queries": ["refunds", "battery"], "k": 50}],
        "search-by-vector": [{"vector": [0.1] * dim, "k": 50}],
        "explain": [{"query": "refunds", "id": "own-0"}],
        "paraphrases": [{"text": "Refunds take five days", "verify": verify} for verify in (True, False)],
        "duplicates": [{"verify": verify} for verify in (True, False)],
        "count": [{}],
        "facets": [{"key": "owner"}, {"key": "tenant"}],
        "page": [{}],
        "update": [{"metadata": {"seen": True}}, {"ids": THEIRS, "metadata": {"tenant": "acme"}}],
    }
    bodies = {
        route: [body | {"filter": filter} for body in some for filter in FILTERS]
        for route, some in filtered.items()
    }
    bodies["get"] = [{"ids": THEIRS + OWN}]
    bodies["add"] = [{"records": [{"id": id, "text": "Mine"}]} for id in (THEIRS[0], "acme/1", None)]
    bodies["delete"] = [
        {"ids": THEIRS},
        {"filter": {"tenant": "globex"}},
        {"filter": {"tenant": {"$ne": ""}}},
    ]
    return {f"/indexes/{{name}}/{route}": some for route, some in bodies.items()} | {
        "/v1/embeddings": [{"model": "shop", "input": "Bells"}]
    }


def test_no_route_shows_or_changes_another_tenant_s_records(shop, help_folder, keys_file):
    with serving(shop, help_folder, "--write", "--keys", keys_file) as server, Index.open(shop) as index:
        theirs = index.get(THEIRS)
        bodies = attempts(index.info().dim)
        for route, operations in server.get("/openapi.json").json()["paths"].items():
            path = route.replace("{name}", "shop")
            if list(operations) == ["get"]:
                replies = [server.get(path, ACME)]
            else:
                replies = [server.post(path, ACME, **body) for body in bodies.pop(route)]
            assert any(reply.is_success for reply in replies) or route == "/metrics", route
            for reply in replies:
                assert "globex" not in reply.text, route
                assert "help" not in reply.text, route
                numbers = [reply.json().get(name, 0) for name in ("count", "total")]
                assert max(numbers) <= len(OWN) + 2, route
            assert index.get(THEIRS) == theirs, route
            if "{name}" in route:
                elsewhere = route.replace("{name}", "help")
                assert (
                    server.http.request(*operations, elsewhere, headers=bearer(ACME), json={}).status_code
                    == 404
                )
        assert not bodies
        assert list(index) == sorted(theirs, key=lambda record: record.id)  # The tenant has deleted its own.


@pytest.fixture(scope="module")
def server(shop_original, keys_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tenants") / "shop"
    with Index.open(shop_original) as index:
        index.save(folder)
    with serving(folder, "--write", "--keys", keys_file) as server:
        yield server


def test_a_tenant_s_counts_are_its_own(server):
    own = server.ask("/indexes/shop/count", ADMIN, filter={"tenant": "acme"})["count"]
    assert server.get("/indexes/shop", ACME).json()["records"] == own
    assert server.get("/metrics", ACME).status_code == 403


def test_a_refusal_does_not_tell_whether_another_s_id_exists(server):
    def replies(id):
        added = server.post("/indexes/shop/add", ACME, records=[{"id": id, "text": "Mine"}])
        explained = server.post("/indexes/shop/explain", ACME, query="refunds", id=id)
        return [(reply.status_code, reply.text.replace(id, "ID")) for reply in (added, explained)]

    assert replies(THEIRS[0]) == replies("globex-none")


def test_a_tenant_s_records_get_its_name_and_cannot_leave_it(server):
    records = [{"text": "Bells"}, {"id": "own-3", "text": "Lamps"}]
    new_id, _ = server.ask("/indexes/shop/add", ACME, records=records)["ids"]
    assert new_id.startswith("acme/")
    planted = {"text": "Spam", "metadata": {"tenant": "globex"}}
    for route, body in [
        ("add", {"records": [planted]}),
        ("update", {"ids": [new_id], "metadata": {"tenant": "globex"}}),
        ("update", {"ids": [new_id], "remove": ["tenant"]}),
    ]:
        status, cause = message(server.post(f"/indexes/shop/{route}", ACME, **body))
        assert status == 422
        assert "outside the filter" in cause
    stored = server.ask("/indexes/shop/get", ADMIN, ids=[new_id, "own-3"])["records"]
    assert [record["metadata"] for record in stored] == [{"tenant": "acme"}] * 2


def test_an_id_with_the_tenant_s_prefix_cannot_replace_another_s_record(server):
    server.ask("/indexes/shop/add", ADMIN, records=[{"id": "acme/taken", "text": "The owner's"}])
    assert server.post("/indexes/shop/add", ACME, records=[{"id": "acme/taken", "text": "Mine"}]).is_error
    assert server.ask("/indexes/shop/get", ADMIN, ids=["acme/taken"])["records"][0]["text"] == "The owner's"


def test_every_route_but_the_public_ones_needs_a_key_and_writes_need_the_right(server):
    for route, operations in server.get("/openapi.json").json()["paths"].items():
        path = route.replace("{name}", "shop")
        for key in (None, ACME[:-1]):
            status = server.http.request(*operations, path, headers=bearer(key), json={}).status_code
            assert status == (200 if route in ("/health", "/ready") else 401), route
    for route in ("add", "update", "delete"):
        assert message(server.post(f"/indexes/shop/{route}", READER)) == (403, "This key is read-only.")
