"""The access matrix on one channel, and the decision behind each of its cells."""

import hashlib
import json
from collections.abc import Sequence

from gatelist.analysis.survey import VERDICTS, SurveyedItem, Surveyor
from gatelist.config.binding import outer_files
from gatelist.mcp.pool import Pool
from gatelist.mcp.wire import Json
from gatelist.policy.decision import Decision, Verdict, deciding_step
from gatelist.web import trials
from gatelist.web.state import Edition

MAX_DESCRIPTION = 2000

_LETTERS = {Verdict.ALLOW: "a", Verdict.ASK: "q", Verdict.DENY: "d"}
_LETTER_OF_CODE = "".join(_LETTERS[each] for each in VERDICTS).encode().ljust(256)


class Matrix:
    """Cells are worked out when they are asked for, at one letter each. Every method blocks."""

    def __init__(self, edition: Edition, pool: Pool, channel: str | None) -> None:
        self._edition = edition
        self._channel = channel
        self._surveyor = Surveyor(edition.project, pool, channel)
        self._entries = [self._entry(entry) for entry in self._surveyor.entries]
        self._digest = hashlib.sha256(json.dumps(self._entries).encode()).hexdigest()
        self._places = {entry["key"]: number for number, entry in enumerate(self._entries)}
        config, outer = edition.project.config, outer_files()
        self._origins = {part.document.name: "i" for part in config.parts[1:]}
        for other in (each for each in config.further if each.parts[0].path in outer):
            self._origins |= {part.document.name: "o" for part in other.parts}
        self._columns: dict[str, Json] = {}

    def items(self, known: str = "") -> Json:
        """The rows and the agents. A page that has the rows of this digest is not sent them."""
        agents = [
            {"id": agent.id, "name": agent.name, "description": agent.description}
            for agent in self._edition.project.agents.values()
        ]
        entries = None if known == self._digest else self._entries
        return {
            "channel": self._channel,
            "digest": self._digest,
            "entries": entries,
            "agents": agents,
        }

    def cells(self, agents: Sequence[str], keys: Sequence[str] | None) -> Json:
        """Without `keys`, whole columns and their costs. An agent that has gone is left out."""
        known = [agent for agent in agents if agent in self._edition.project.agents]
        columns = [self._column(each) if keys is None else self._part(each, keys) for each in known]
        return {"digest": self._digest, "agents": columns}

    def table(self) -> Json:
        table = self.items()
        for agent in table["agents"]:
            column = self._column(agent["id"])
            agent.update(column["cost"], verdicts=column["verdicts"])
        return table

    def explain(self, agent: str, key: str, typed: str | None, via: Sequence[str] = ()) -> Json:
        """The decision with its trail, and the policy's line for each step."""
        definition = self._surveyor.definition(agent, key)
        plain = trials.plain_argument(key, definition)
        arguments = None if typed is None else trials.typed_arguments(typed, plain)
        decision = self._surveyor.decision(agent, key, arguments, via)
        deciding = deciding_step(decision.trail)
        trail = [
            {
                **step._asdict(),
                "line": self._edition.lines.at(step.source),
                "decides": step is deciding,
            }
            for step in decision.trail
        ]
        trial = {"arguments": arguments, "plain": plain, "example": trials.example(definition)}
        explained = {**decision._asdict(), "trail": trail, **trial}
        hidden: Json = self._edition.secrets.in_records(explained)
        return hidden

    def _entry(self, entry: SurveyedItem) -> Json:
        description = entry.description
        if entry.group.startswith("mcp:"):
            description = self._edition.secrets.in_prose(description)
        if len(description) > MAX_DESCRIPTION:
            description = f"{description[:MAX_DESCRIPTION]}…"
        return {**entry._asdict(), "description": description}

    def _column(self, agent: str) -> Json:
        if agent not in self._columns:
            codes, on_demand, cost, origins = self._surveyor.column(agent, self._origin)
            self._columns[agent] = {
                "verdicts": codes.translate(_LETTER_OF_CODE).decode(),
                "origins": origins.decode(),
                "on_demand": on_demand.translate(b"-y".ljust(256)).decode(),
                "cost": cost._asdict(),
            }
        return self._columns[agent]

    def _part(self, agent: str, keys: Sequence[str]) -> Json:
        column, places = self._column(agent), [self._places.get(key) for key in keys]
        return {
            name: "".join(unknown if at is None else column[name][at] for at in places)
            for name, unknown in (("verdicts", "d"), ("origins", "-"), ("on_demand", "-"))
        }

    def _origin(self, decision: Decision) -> int:
        """A letter for an ask or a deny from a preset, an include or an outer ceiling."""
        file = decision.source.rpartition(":")[0]
        if decision.allowed:
            return ord("-")
        return ord("p" if file.startswith("preset:") else self._origins.get(file, "-"))
