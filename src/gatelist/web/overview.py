"""The project at a glance: its agents and channels, doctor's findings and the servers."""

import logging

from gatelist.analysis.doctor import diagnose
from gatelist.analysis.findings import Finding
from gatelist.config.servers import ServerSpec
from gatelist.mcp.catalog import Catalog
from gatelist.mcp.pool import Pool
from gatelist.mcp.wire import Json
from gatelist.project import Project
from gatelist.web.secrecy import Secrets
from gatelist.web.state import Edition


def overview(edition: Edition, pool: Pool) -> Json:
    project, secrets = edition.project, edition.secrets
    return {
        "name": project.root.name,
        "agents": [{"id": agent.id, "name": agent.name} for agent in project.agents.values()],
        "default_agent": project.default_agent,
        "channels": project.channels,
        "servers": [_server(spec, pool, secrets) for spec in edition.defined],
    }


def findings(edition: Edition, pool: Pool) -> Json:
    secrets = edition.secrets
    errors = [server.error for server in pool.servers if server.error]

    def shown(message: str) -> str:
        quotes_a_server = any(error in message for error in errors)
        return secrets.in_fault(message) if quotes_a_server else secrets.in_line(message)

    found = _findings(edition.project, pool)
    return {"findings": [each._replace(message=shown(each.message))._asdict() for each in found]}


def _findings(project: Project, pool: Pool) -> list[Finding]:
    try:
        return list(diagnose(project, pool))
    except Exception:
        logging.getLogger("gatelist").exception("The checks failed.")
        message = "The checks failed. The console's terminal says why."
        return [Finding("error", message, f"{project.file.name}:1")]


def _server(spec: ServerSpec, pool: Pool, secrets: Secrets) -> Json:
    """Of its definition, only the name, the transport and the place."""
    server = pool.find(spec)
    catalog = server.catalog if server else Catalog()
    return {
        "name": spec.name,
        "transport": spec.transport,
        "source": spec.source,
        "state": server.state if server else "unused",
        "error": secrets.in_fault(server.error) if server else "",
        "version": server.version if server else "",
        "offers": {
            "tool": len(catalog.tools),
            "prompt": len(catalog.prompts),
            "resource": len(catalog.resources) + len(catalog.templates),
            "skill": len(catalog.skills),
        },
    }
