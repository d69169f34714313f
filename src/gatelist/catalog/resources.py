"""What reading one of a server's resources asks of the policy.

A resource has many spellings, may be hidden through its template, and may be part of a skill.
"""

from collections.abc import Iterable
from functools import cached_property

from gatelist.catalog import apps, uris
from gatelist.config.documents import Document
from gatelist.inventory.skills import name_and_category
from gatelist.mcp.server import Server
from gatelist.mcp.wire import SKILLS_EXTENSION, Json, object_at
from gatelist.policy.decision import STRICTNESS, Decision
from gatelist.policy.errors import ConfigError
from gatelist.policy.keys import resource_key
from gatelist.policy.policy import Policy
from gatelist.policy.request import Request

_SKILL_FILE = "/SKILL.md"
_LISTED = 1_000_000


class ResourceGate:
    """One server's resources, as they were when this was made, under one policy."""

    def __init__(self, policy: Policy, server: Server) -> None:
        self.server = server
        self._policy = policy
        self.catalog = server.catalog
        self._extensions = object_at(server.greeting.capabilities, "extensions")

    def listed_uris(self) -> list[str]:
        """Those of its resources and templates, whether hidden or not."""
        templates = (template["uriTemplate"] for template in self.catalog.templates)
        return [*self._plain_resources, *templates]

    def claim(self, uri: str) -> int:
        """How sure it is that the URI is this server's. 0 is not at all."""
        plain = uris.plain_form(uri)
        if plain.casefold() in self._listed or self._skill_folders(plain, known_only=True):
            return _LISTED
        fits = (uris.fit(template["uriTemplate"], uri) for template in self.catalog.templates)
        # Tools may link to resources that are in no list.
        return max(fits, default=0) * 2 + (uris.scheme_of(plain) in self._schemes)

    def decide(self, uri: str) -> Decision:
        return self._strictest(self.requests(uri))

    def decide_template(self, template: str) -> Decision:
        return self._policy.decide(resource_key(self.server.name, template))

    def requests(self, uri: str) -> list[Request]:
        """A read needs all of these: the resource at its strictest, and the skills it is in."""
        plain = uris.plain_form(uri)
        twins = self._listed.get(plain.casefold(), [])
        # A listed URI has the key that `show` gives. Any other may be a disguise.
        spellings = [uri] if uri in twins else [*twins, *uris.spellings(uri)]
        spellings += [t for t in self._closed_templates if uris.fit(t, uri) or uris.fit(t, plain)]
        candidates = [Request(resource_key(self.server.name, s), {"uri": s}) for s in spellings]
        resource = max(candidates, key=self._strictness) if candidates[1:] else candidates[0]
        return [resource, *(self._skill(folder, uri) for folder in self._skill_folders(plain))]

    def trimmed(self, asked: str, member: str, result: Json) -> Json:
        """Reading a folder gives other resources than the one that was judged."""

        def visible(entry: object) -> bool:
            uri = entry.get("uri") if isinstance(entry, dict) else None
            if not isinstance(uri, str) or uri == asked:
                return True
            decision = self.decide(uri)
            return decision.allowed if member == "contents" else not decision.denied

        entries = result.get(member)
        if not isinstance(entries, list):
            return result
        return {**result, member: list(filter(visible, entries))}

    def _skill(self, folder: str, uri: str) -> Request:
        """Its name is its folder's path. A local skill of that name lends it nothing."""
        name = folder.partition(":")[2].strip("/")
        request = Request(f"skills:{name}", {"uri": uri}, skill=("", ""))
        try:
            header = Document(self._headers.get(folder, {}), folder, {})
            return request._replace(skill=name_and_category(header))
        except ConfigError as error:
            return request.refused(f"the skill does not load: {error}")

    def _strictness(self, request: Request) -> int:
        return STRICTNESS[self._policy.answer(request).verdict]

    def _strictest(self, requests: Iterable[Request]) -> Decision:
        decisions = (self._policy.answer(request) for request in requests)
        return max(decisions, key=lambda decision: STRICTNESS[decision.verdict])

    def _skill_folders(self, plain: str, *, known_only: bool = False) -> list[str]:
        """The skills that hold this URI. In an unlisted one, any folder above may be the skill."""
        parts = plain.split("/")
        above = ["/".join(parts[:end]) for end in range(1, len(parts) + 1)]
        above = [folder for folder in above if folder.partition(":")[2].strip("/")]
        known = [folder for folder in above if folder.casefold() in self._skills]
        if known or known_only or not plain.startswith("skill:"):
            return [self._skills[folder.casefold()] for folder in known]
        if plain.endswith(_SKILL_FILE):
            return [plain.removesuffix(_SKILL_FILE)]
        return above[:-1] or above

    @cached_property
    def _skills(self) -> dict[str, str]:
        """Each skill's folder, by its case-folded form, since some file systems ignore case."""
        listed = (resource["uri"] for resource in self.catalog.resources)
        plain = (uris.plain_form(uri) for uri in listed if uris.scheme_of(uri) == "skill")
        files = (uri for uri in plain if uri.endswith(_SKILL_FILE))
        folders = [*(file.removesuffix(_SKILL_FILE) for file in files), *self._headers]
        return {folder.casefold(): folder for folder in folders}

    @cached_property
    def _headers(self) -> dict[str, Json]:
        """The frontmatter of each skill in `skills/list`, by its folder."""
        return {
            uris.plain_form(skill["uri"]).removesuffix(_SKILL_FILE): object_at(skill, "frontmatter")
            for skill in self.catalog.skills
        }

    @cached_property
    def _plain_resources(self) -> list[str]:
        listed = (resource["uri"] for resource in self.catalog.resources)
        return list(dict.fromkeys([*listed, *filter(None, map(apps.page_of, self.catalog.tools))]))

    @cached_property
    def _listed(self) -> dict[str, list[str]]:
        """The listed URIs, by their case-folded plain form."""
        listed: dict[str, list[str]] = {}
        for uri in self._plain_resources:
            listed.setdefault(uris.plain_form(uri).casefold(), []).append(uri)
        return listed

    @cached_property
    def _schemes(self) -> set[str]:
        skills = ["skill:"] if SKILLS_EXTENSION in self._extensions else []
        return {uris.scheme_of(uri) for uri in (*self.listed_uris(), *skills)}

    @cached_property
    def _closed_templates(self) -> list[str]:
        """Those that the policy singles out by their own text, which no URI would match."""

        def strictness(uri: str) -> int:
            return STRICTNESS[self.decide_template(uri).verdict]

        templates = (template["uriTemplate"] for template in self.catalog.templates)
        return [t for t in templates if strictness(t) > strictness(uris.fill(t, {}))]
