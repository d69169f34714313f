"""Whose call it is, and which agents that one works under."""

import json
import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gatelist.clients.hook.conversations import ConversationNotes
from gatelist.clients.hook.event import Event, Json
from gatelist.clients.names import BUILT_IN_AGENTS
from gatelist.policy.errors import GatelistError
from gatelist.policy.policy import Policy
from gatelist.project import Project

# Agents as the client names them, outermost first.
Chain = Sequence[str]

_MAX_RECORD_BYTES = 2**20


class Choice(NamedTuple):
    """What the person chose: `agent` beats the client's word, and `default` stands in for it."""

    agent: str | None = None
    default: str | None = None
    # A name that an agent may have planted. Its limits bind as well, but it lifts none.
    doubted: str | None = None


class Identity:
    """`policies` has more than one only where it is not known which agent is meant."""

    def __init__(self, project: Project, event: Event, choice: Choice) -> None:
        self._project = project
        self._event = event
        self._choice = choice
        self._id = event.text("agent_id")
        self._conversation = ConversationNotes(project.state_dir, event.client, event.conversation)
        self._chains = self._delegates() if self._id else [self._of_main_thread()]
        self.policies = [self._policy(chain) for chain in self._chains]
        if choice.doubted not in (None, *(each.agent for each in self.policies)):
            self.policies.append(project.policy(str(choice.doubted)))

    def remember_delegation(self, name: str) -> None:
        for chain in self._chains:
            self._conversation.add("delegation", by=self._id, chain=chain, to=loosely(name))

    def _of_main_thread(self) -> Chain:
        named = self._event.text("agent_type")
        # Our opencode plugin knows the whole chain, and when a person switches the main agent.
        if "ancestors" in self._event.fields:
            return [*self._event.texts("ancestors"), named]
        if self._choice.agent and named and self._event.client == "codex":
            return [self._choice.agent, named]  # Codex names its sub-agents only
        named = self._choice.agent or named
        if not (firsts := self._conversation.find("first")):
            self._policy([named])  # a name that is refused must not be remembered
            self._conversation.add("first", agent=named)
            firsts = self._conversation.find("first")
        first = firsts[0]["agent"] if firsts else named
        if self._choice.agent or not named or self._main(first) == self._main(named, known=False):
            return [first]
        return [first, named]

    def _delegates(self) -> list[Chain]:
        """Settled at a sub-agent's first call, so that later delegations do not change it."""
        named = self._event.text("agent_type")
        for known in self._conversation.find("delegate", id=self._id):
            if named in ("", known["chains"][0][-1]):
                return list(known["chains"])
        name = named or BUILT_IN_AGENTS[self._event.client][0]
        starts = self._conversation.find("delegation", to=loosely(name))
        parent = _recorded_parent(self._event)
        parents = [start["chain"] for start in starts if start["by"] == parent]
        if not parents and parent:
            found = self._conversation.find("delegate", id=parent)
            parents = found[0]["chains"] if found else []
        firsts = self._conversation.find("first")
        parents = parents or [start["chain"] for start in starts]
        chains: list[Chain] = [
            [*chain, name] for chain in parents or [[firsts[0]["agent"] if firsts else ""]]
        ]
        self._conversation.add("delegate", id=self._id, chains=chains)
        return chains

    def _main(self, named: str, *, known: bool = True) -> str:
        """With `known` off, a name that leads to no agent is given back and is no error."""
        if self._choice.agent:
            return self._choice.agent
        built_in = named in BUILT_IN_AGENTS[self._event.client]
        if named and (named in self._project.agent_ids or not built_in):
            return named
        if default := self._choice.default or self._project.default_agent:
            return default
        if not known:
            return named
        raise GatelistError(
            "no agent is named. Set default_agent in the policy, or GATELIST_AGENT, "
            "or give the hook --agent."
        )

    def _as_id(self, name: str) -> str:
        """opencode's `team/x` can be no id, so its profile is `team-x`, as in an import."""
        spelt = "".join(c if (c.isascii() and c.isalnum()) or c in "_." else "-" for c in name)
        return spelt if spelt in self._project.agent_ids else name

    def _policy(self, chain: Chain) -> Policy:
        chain = [self._as_id(name) for name in chain]
        # Where nothing names the parent, the client's word for the sub-agent is all there is.
        if chain[1:] and chain[1] in self._project.agent_ids:
            chain = chain if self._main(chain[0], known=False) else chain[1:]
        policy = self._project.policy(self._main(chain[0]))
        for name in chain[1:]:
            if name in self._project.agent_ids:
                policy = self._project.policy(name, via=(*policy.via, policy.agent))
            elif (decision := policy.decide(f"agents:{name}")).denied:
                # Some of a client's ways to start a sub-agent do not pass the hook.
                why = f"{decision.reason} ({decision.source})"
                raise GatelistError(f"{policy.agent} may not delegate to {name}: {why}")
        return policy


def loosely(name: str) -> str:
    """Claude Code finds an agent whatever the case and the separators of its name."""
    return "".join(filter(str.isalnum, name.casefold()))


def agents_meant(typed: str, known: Iterable[str]) -> list[str]:
    alike = [name for name in dict.fromkeys(known) if loosely(name) == loosely(typed)]
    return alike if alike and typed not in alike else [typed]


def _recorded_parent(event: Event) -> str | None:
    """The id of the sub-agent that started this one, or "" for the main thread.

    No event says so, but the client's own notes do. None if they cannot be read.
    """
    transcript = event.text("transcript_path")
    try:
        if event.client == "codex":
            parent = _first_line(transcript)["payload"]["parent_thread_id"]
            return "" if parent == event.conversation else str(parent)
        folder = os.path.join(transcript.removesuffix(".jsonl"), "subagents")
        notes = _first_line(os.path.join(folder, f"agent-{event.text('agent_id')}.meta.json"))
        return "" if notes["spawnDepth"] == 1 else str(notes["parentAgentId"])
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _first_line(path: str) -> Json:
    with open(path, "rb") as file:
        record: Json = json.loads(file.readline(_MAX_RECORD_BYTES))
    return record
