"""The official client talks to `cince mcp` over standard input and output."""

import json
import os

from mcp import Client, StdioServerParameters
from server.running import CINCE


def client_of(*folders):
    arguments = [*CINCE[1:], "mcp", *map(str, folders)]
    return Client(StdioServerParameters(command=CINCE[0], args=arguments, env=dict(os.environ)))


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    [content] = result.content
    assert len(content.text) < 16_000
    return content.text if result.is_error else json.loads(content.text)


async def test_a_model_can_search_and_read_around_a_hit(help_folder):
    async with client_of(help_folder) as client:
        tools = (await client.list_tools()).tools
        assert {tool.name: tool.annotations.read_only_hint for tool in tools} == dict.fromkeys(
            ["search", "fetch", "list_indexes"], True
        )
        found = await call(client, "search", query="get my money back", filter={"source": "orders.md"})
        assert found["hits"][0]["id"] == "orders.md#2"
        fetched = await call(client, "fetch", id="orders.md#2")
        assert [record["id"] for record in fetched["records"]] == ["orders.md#1", "orders.md#2"]
        assert "\ud800" in (await call(client, "fetch", id="surrogate"))["records"][0]["text"]
        assert len((await call(client, "search", query="pelicans", k=20))["hits"]) == 20

        text = ""
        part = {"next_start": 0}
        while "next_start" in part:
            [part] = (await call(client, "fetch", id="long", start=part["next_start"]))["records"]
            text += part["text"]
        assert text == "Pelicans dive. " * 2000


async def test_errors_tell_the_model_what_to_do(help_folder, shop):
    async with client_of(help_folder, shop) as client:
        listed = (await call(client, "list_indexes"))["indexes"]
        assert listed[1] == {"name": "shop", "records": 28, "keys": ["owner", "tenant"]}
        assert "one of: help, shop" in await call(client, "search", query="bike")
        assert "no argument 'filters'" in await call(client, "search", query="a", index="shop", filters={})
        assert "no record 'none'" in await call(client, "fetch", id="none", index="shop")
        assert "unknown operator" in await call(client, "search", query="a", index="shop", filter={"$is": 1})
