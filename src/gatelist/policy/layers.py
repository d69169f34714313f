"""Which profiles bind an agent. This is all the composition there is."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from gatelist.policy.errors import ConfigError, suggest
from gatelist.policy.profile import Profile
from gatelist.policy.schema import names_preset

MAX_DELEGATION_DEPTH = 32


class Stack(NamedTuple):
    """What is enforced. A profile in observe mode is here only as its stand-in."""

    shared: tuple[Profile, ...]  # the further policies' layers, the ceilings and the channel
    delegators: tuple[Profile, ...]
    own: tuple[Profile, ...]  # what the agent extends, then the agent itself

    @property
    def layers(self) -> tuple[Profile, ...]:
        """A profile that binds by two routes binds once, and the agent's own comes last."""
        return tuple(reversed(dict.fromkeys(reversed(self.shared + self.delegators + self.own))))

    @property
    def observed(self) -> tuple[Profile, ...]:
        """The profiles in observe mode, and their presets."""
        profiles = (layer.stands_for for layer in self.layers)
        return tuple(layer for each in profiles if each for layer in (*each.presets, each))


class Profiles(NamedTuple):
    """All the profiles of a project."""

    ceiling: Profile | None
    channels: Mapping[str, Profile]
    agents: Mapping[str, Profile]
    source: str
    included: tuple[Profile, ...] = ()  # the ceilings of included files
    default_agent: str | None = None
    further: tuple["Profiles", ...] = ()  # of other policies that bind too

    @property
    def ceilings(self) -> tuple[Profile, ...]:
        """This policy's own, without their presets."""
        return (*self.included, self.ceiling) if self.ceiling else self.included

    def stack(self, agent: str, channel: str | None, via: Sequence[str]) -> Stack:
        """`via` lists the agents that delegated, outermost first."""
        if len(via) > MAX_DELEGATION_DEPTH:
            raise ConfigError(f"delegation goes at most {MAX_DELEGATION_DEPTH} deep.", self.source)
        shared = [layer for other in self.further for layer in other._beside(agent, channel, via)]
        shared += _with_presets(self.ceilings)
        if channel is not None:
            shared += _with_presets([_named("channel", channel, self.channels, self.source)])
        delegators: list[Profile] = []
        for parent, child in zip(via, [*via[1:], agent], strict=False):
            lineage = self.lineage(parent)
            if lineage[-1].independent.first(child) is None:
                delegators += lineage
        return Stack(tuple(shared), tuple(delegators), self.lineage(agent))

    def _beside(self, agent: str, channel: str | None, via: Sequence[str]) -> tuple[Profile, ...]:
        """What binds another policy's agent here: the profile of its name, or else the default."""
        channel = channel if channel in self.channels else None
        known = [name if name in self.agents else self.default_agent for name in (*via, agent)]
        if chain := [name for name in known if name]:
            return self.stack(chain[-1], channel, chain[:-1]).layers
        return _with_presets([*self.ceilings, *([self.channels[channel]] if channel else [])])

    def lineage(self, agent: str) -> tuple[Profile, ...]:
        """The profiles and presets that the agent extends, at any depth, and last its own."""
        found: dict[str, Profile] = {}

        def visit(name: str, path: tuple[str, ...], source: str) -> None:
            if name in path:
                cycle = " -> ".join((*path[path.index(name) :], name))
                raise ConfigError(f"extends goes round in a cycle: {cycle}.", source)
            if len(path) > MAX_DELEGATION_DEPTH:
                raise ConfigError(f"extends goes at most {MAX_DELEGATION_DEPTH} deep.", source)
            if name not in found:
                profile = _named("agent", name, self.agents, source)
                for index, base in enumerate(profile.data.get("extends", ())):
                    if not names_preset(base):
                        visit(base, (*path, name), profile.locate("extends", index))
                found[name] = profile

        visit(agent, (), self.source)
        return _with_presets(found.values())


def _with_presets(profiles: Iterable[Profile]) -> tuple[Profile, ...]:
    enforced = (profile.enforced for profile in profiles)
    return tuple(layer for profile in enforced for layer in (*profile.presets, profile))


def _named(kind: str, name: str, profiles: Mapping[str, Profile], source: str) -> Profile:
    if name not in profiles:
        raise ConfigError(f"unknown {kind} '{name}'. {suggest(str(name), profiles)}", source)
    return profiles[name]
