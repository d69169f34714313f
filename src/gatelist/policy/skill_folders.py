"""Which skills a call reaches through their files. Opening those is loading the skill."""

import posixpath
from collections.abc import Iterable, Iterator

from gatelist.policy.call import Call
from gatelist.policy.checkouts import with_twins
from gatelist.policy.paths import within
from gatelist.policy.surroundings import SkillFacts


def skills_reached(call: Call) -> list[SkillFacts]:
    named = [*call.paths, *(path for each in call.commands for path in each.reads + each.changes)]
    # A skill that is moved or copied comes back under another name, which no list denies.
    carried = [path for each in call.commands if each.changes for path in each.reads + each.changes]
    carried += call.paths if call.moves else []
    found = [skill for each in _places(call, named) for skill in _around(call, each)]
    for folder in _places(call, carried):
        if within(folder, call.around.root) and call.around.files.is_dir(folder):
            found += call.around.skills.beneath(folder)
    return list(dict.fromkeys(found))


def _places(call: Call, paths: Iterable[str]) -> Iterable[str]:
    spellings = [each for path in paths for each in call.spellings(path)]
    return dict.fromkeys(with_twins(spellings, call.around.checkouts, call.around.root))


def _around(call: Call, path: str) -> Iterator[SkillFacts]:
    """A skill's folder may hold other skills, and a path in there belongs to them all."""
    while skill := call.around.skills.owner(path):
        yield skill
        if path == (path := posixpath.dirname(path)):
            return
