"""Calls every tool of `listlens mcp` on an archive of the fixtures in tests/fixtures/cases."""

import asyncio
import json
import sys
from typing import Any

from mcp import Client, StdioServerParameters
from mcp.types import TextContent

PATCH = "diff --git a/{0} b/{0}\n--- a/{0}\n+++ b/{0}\n@@ -1 +1 @@\n-a\n+b\n"

called: set[str] = set()


async def call(client: Client, tool: str, **arguments: object) -> Any:
    called.add(tool)
    result = await client.call_tool(tool, arguments)
    content = result.content[0]
    assert isinstance(content, TextContent) and not result.is_error, (tool, result)
    answer = json.loads(content.text)
    assert "untrusted" in answer["notice"], answer
    return answer["quoted_mail"]


async def main(listlens: str, archive: str) -> None:
    async with Client(StdioServerParameters(command=listlens, args=["--dir", archive, "mcp"])) as client:
        tools = (await client.list_tools()).tools
        assert all(tool.annotations and tool.annotations.read_only_hint for tool in tools)

        change = (await call(client, "search", query="is:reverted OR is:relanded"))["items"][0]["change"]
        shown = await call(client, "show", ref=change)
        assert "reverted" in shown["about"]["verdict"], shown
        assert (await call(client, "failures"))["items"]
        assert (await call(client, "digest", week=True))["items"]
        audit = await call(client, "audit", refs=[change])
        assert not audit["about"]["clean"] and "missing" in audit["items"][0], audit
        patch = PATCH.format(shown["about"]["paths"][0])
        assert (await call(client, "reviewers", patch=patch))["items"][0]["evidence"]
        assert "items" in await call(client, "similar", ref=change)
        assert (await client.call_tool("show", {"ref": "#1"})).is_error

        failure = (await call(client, "failures"))["items"][0]["failure"]
        assert "summary" in (await call(client, "diagnose", text=failure))["about"]
        assert (await call(client, "count", by="status"))["items"]
        assert await call(client, "status")
        assert (await call(client, "queue", person=shown["about"]["author"]))["about"]["sections"]
        pushed = (await call(client, "search", query="kind:update"))["items"][0]["change"]
        assert (await call(client, "patch", ref=pushed, allow_doubts=True))["items"]
        assert (await call(client, "interdiff", ref=pushed))["about"]["pushes"]
        # The fixtures come with no checkout, so `why` can only refuse.
        assert (await client.call_tool("why", {"path": "a.cpp", "line": 1, "checkout": archive})).is_error
        assert {tool.name for tool in tools} == called | {"why"}
    print(f"{len(tools)} tools answered")


asyncio.run(main(*sys.argv[1:]))
