"""The access matrix on one channel, and the decision behind each of its cells."""

import json

from gatelist.analysis.survey import SurveyedItem, survey
from gatelist.mcp.pool import Pool
from gatelist.mcp.wire import Json, object_at
from gatelist.policy.arguments import Arguments
from gatelist.policy.decision import Verdict
from gatelist.policy.errors import ConfigError, suggest
from gatelist.tools.native import TOOLS
from gatelist.web.state import Edition

MAX_DESCRIPTION = 2000

_LETTERS = {Verdict.ALLOW: "a", Verdict.ASK: "q", Verdict.DENY: "d"}
_BLANKS = {"array": [], "boolean": False, "integer": 0, "number": 0, "object": {}}


class Matrix:
    """Making it blocks. In `table` an agent's verdicts are one letter for each entry."""

    def __init__(self, edition: Edition, pool: Pool, channel: str | None) -> None:
        self._edition = edition
        self._survey = survey(edition.project, pool, channel)
        self.table = {
            "channel": channel,
            "entries": [self._entry(entry) for entry in self._survey.entries],
            "agents": [self._agent(agent) for agent in edition.project.agent_ids],
        }

    def explain(self, agent: str, key: str, arguments: Arguments | None) -> Json:
        """The decision with its trail, and the policy's line for each step."""
        if agent not in self._survey.policies:
            raise ConfigError(f"unknown agent '{agent}'. {suggest(agent, self._survey.policies)}")
        decision = self._survey.decision(agent, key, arguments)
        outcome = (decision.verdict, decision.reason, decision.source)
        steps = [(step.verdict, step.reason, step.source) for step in decision.trail]
        deciding = steps.index(outcome) if outcome in steps else None
        trail = [
            {
                **step._asdict(),
                "line": self._edition.lines.at(step.source),
                "decides": n == deciding,
            }
            for n, step in enumerate(decision.trail)
        ]
        explained = {**decision._asdict(), "trail": trail, "example": self._example(agent, key)}
        hidden: Json = self._edition.secrets.in_records(explained)
        return hidden

    def _entry(self, entry: SurveyedItem) -> Json:
        description = entry.description
        if entry.group.startswith("mcp:"):
            description = self._edition.secrets.in_prose(description)
        if len(description) > MAX_DESCRIPTION:
            description = f"{description[:MAX_DESCRIPTION]}…"
        return entry._replace(description=description)._asdict()

    def _agent(self, agent: str) -> Json:
        spec, verdicts = self._edition.project.agents[agent], self._survey.verdicts[agent]
        return {
            "id": agent,
            "name": spec.name,
            "description": spec.description,
            **self._survey.costs[agent]._asdict(),
            "verdicts": "".join(_LETTERS[verdicts[entry.key]] for entry in self._survey.entries),
        }

    def _example(self, agent: str, key: str) -> str:
        """The tool's required arguments, blank, for a person to fill in."""
        offers = self._survey.offers(agent).values()
        definition = next((offer.definition for offer in offers if offer.key == key), {})
        if tool := TOOLS.get(key.removeprefix("tools:")):
            definition = tool.definition()
        schema = object_at(definition, "inputSchema")
        required = schema.get("required")
        blanks = {
            name: _BLANKS.get(str(object_at(schema, "properties", name).get("type")), "")
            for name in map(str, required if isinstance(required, list) else ())
        }
        return json.dumps(blanks, ensure_ascii=False)
