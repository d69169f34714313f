"""The MCP servers of a chat process. Each starts when an agent first needs it, and is kept."""

from gatelist.catalog.view import AgentView
from gatelist.mcp.pool import Pool
from gatelist.policy.policy import Policy
from gatelist.project import Project

_LIST_PATIENCE = 2.0


class Servers:
    def __init__(self, project: Project) -> None:
        self._pool = Pool((), project.state_dir, restart=True, lazily=True)
        self._users: set[tuple[str, str | None, tuple[str, ...]]] = set()

    async def view(self, project: Project, policy: Policy) -> AgentView:
        """Also stops the servers that the policy no longer gives to any agent that has run."""
        self._users.add((policy.agent, policy.channel, policy.via))
        self._users = {
            (agent, channel, via)
            for agent, channel, via in self._users
            if {agent, *via} <= set(project.agent_ids) and channel in (None, *project.channels)
        }
        needs = (project.usable_servers(project.policy(*user)) for user in self._users)
        self._pool.run_only(spec for specs in needs for spec in specs.values())
        for spec in project.usable_servers(policy).values():
            if server := self._pool.find(spec):
                await server.settled()
                await server.current_within(_LIST_PATIENCE)
                server.revalidate()
        return AgentView(project, policy, self._pool)

    async def close(self) -> None:
        await self._pool.close()
