"""A server on the official SDK. Its argument is a folder of skills."""

import sys
from typing import Annotated

from mcp.extensions.skills.server import Skills
from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from pydantic import BaseModel


class Name(BaseModel):
    name: str


server = MCPServer("peer", instructions="Greet people.", extensions=[Skills(sys.argv[1])])


def ask_name() -> Elicit[Name]:
    return Elicit("Who is there?", Name)


@server.tool()
async def greet(who: Annotated[Name, Resolve(ask_name)], ctx: Context) -> dict[str, str]:
    await ctx.report_progress(1, 1)
    return {"greeting": f"Hello, {who.name}"}


@server.resource("note://{name}")
def note(name: str) -> str:
    return f"note {name}"


@server.prompt()
def welcome(guest: str) -> str:
    return f"Welcome {guest}"


server.run()
