"""How a `command` pattern is matched against a command.

Whatever the reading, a pattern matches if it matches one of a set of texts that depends on the
command alone. `diff` relies on that.
"""

from fnmatch import fnmatchcase
from functools import lru_cache

from gatelist.policy.patterns import literal_prefix, tokens
from gatelist.policy.shell.command import ANY_WORDS, HOLE, Arrangement, Command, Stretch


def matches(command: Command, pattern: str, *, as_written: bool) -> bool:
    """Whether the command matches, whatever its computed words turn out to be."""
    texts = (command.written, *command.unprefixed, *(() if as_written else command.spellings))
    for glob, start in _globs(pattern):
        # Most commands differ in their first letters, and then nothing need be compiled.
        for text in (text for text in texts if text.startswith(start)):
            if _compiled(glob).accepts(text) if HOLE in text else fnmatchcase(text, glob):
                return True
    return not as_written and _can_be_arranged(command, pattern, fill_holes=False)


def can_be_completed(pattern: str) -> bool:
    """Any computed word could complete a pattern that starts with a star, so none counts."""
    return not pattern.startswith("*")


def could_complete(command: Command, pattern: str) -> bool:
    """Whether some value of the command's computed words would make it match."""
    texts = [text for text in command.spellings if HOLE in text]
    if not (texts and can_be_completed(pattern)):
        return False
    return any(
        _compiled(glob).accepts(text, fill_holes=True)
        for glob, start in _globs(pattern)
        for text in texts
        if _agree(text.partition(HOLE)[0], start)
    ) or _can_be_arranged(command, pattern, fill_holes=True)


def _can_be_arranged(command: Command, pattern: str, *, fill_holes: bool) -> bool:
    return any(
        _compiled(glob).accepts_some_order(arrangement, fill_holes)
        for arrangement in command.arrangements
        for glob, start in _globs(pattern)
        if any(_agree(f"{name} ".partition(HOLE)[0], start) for name in arrangement.names)
    )


def _agree(one: str, other: str) -> bool:
    return one.startswith(other) or other.startswith(one)


@lru_cache(maxsize=4096)
def _globs(pattern: str) -> tuple[tuple[str, str], ...]:
    """Each with its literal start."""
    globs = (pattern, pattern[:-2]) if pattern.endswith(" *") else (pattern,)
    return tuple((glob, literal_prefix(glob)) for glob in globs)


class _Glob:
    """A glob as an automaton. Bit n of a state says that its first n items may have matched."""

    def __init__(self, glob: str) -> None:
        self._items = tokens(glob)
        self._stars = sum(1 << n for n, item in enumerate(self._items) if item == "*")
        self._end = 1 << len(self._items)
        self._takers = {HOLE: 0}

    def accepts(self, text: str, *, fill_holes: bool = False) -> bool:
        name, *words = text.split(" ")
        state = self._take_name(name, fill_holes)
        for word in words:
            if not (state := self._take_argument(state, word, fill_holes)):
                return False
        return bool(state & self._end)

    def accepts_some_order(self, arrangement: Arrangement, fill_holes: bool) -> bool:
        """Options may be left out, so that `git push --force` covers `git push -v --force`.

        With all of them left out, only a star can end the match: `git stash` is not `git stash -u`.
        """
        bare = optioned = 0
        for name in arrangement.names:
            bare |= self._take_name(name, fill_holes)
        for stretch in arrangement.stretches:
            known: dict[int, int] = {}
            optioned |= self._take_options(bare | optioned, stretch, fill_holes, known)
            for word, optional in stretch.operands:
                if not bare | optioned:
                    return False
                bare = self._take_argument(bare, word, fill_holes) | bare * optional
                optioned = self._take_argument(optioned, word, fill_holes) | optioned * optional
                optioned |= self._take_options(bare | optioned, stretch, fill_holes, known)
        left_out = self._take_argument(bare | optioned, HOLE, fill_holes=False)
        return bool((optioned | left_out) & self._end)

    def _take_options(
        self, state: int, stretch: Stretch, fill_holes: bool, known: dict[int, int]
    ) -> int:
        """One option or more. Each position is tried once, which keeps the time linear."""
        reached, waiting = 0, state
        while waiting:
            position = waiting & -waiting
            if position not in known:
                start = self._past_stars(position)
                known[position] = self._take_letters(start, stretch.letters)
                for option in stretch.options:
                    known[position] |= self._take_argument(start, option, fill_holes)
            waiting = waiting ^ position | known[position] & ~(reached | state)
            reached |= known[position]
        return reached

    def _take_letters(self, state: int, letters: str) -> int:
        """A dash and some of the letters, none twice in a row."""
        after = {"-": self._take(self._take(state, " "), "-")}
        waiting = ["-"] * bool(after["-"])
        while waiting:
            last = waiting.pop()
            for letter in letters.replace(last, ""):
                if new := self._take(after[last], letter) & ~after.get(letter, 0):
                    after[letter] = after.get(letter, 0) | new
                    waiting.append(letter)
        reached = 0
        for letter in letters.replace("-", ""):
            reached |= after.get(letter, 0)
        return reached

    def _take_name(self, name: str, fill_holes: bool) -> int:
        start = self._past_stars(1)
        # A quoted part of a program's path cannot supply the arguments as well.
        state = self._take_text(start, name, fill_holes, spaces=ANY_WORDS in name)
        return state | start * (fill_holes and _may_vanish(name))

    def _take_argument(self, state: int, word: str, fill_holes: bool) -> int:
        after = self._take_text(self._take(state, " "), word, fill_holes, spaces=True)
        return after | state * (fill_holes and _may_vanish(word))

    def _take_text(self, state: int, text: str, fill_holes: bool, *, spaces: bool) -> int:
        for character in text:
            if not state:
                break
            if fill_holes and character == HOLE:
                state = self._take_anything(state, spaces)
            else:
                state = self._take(state, character)
        return state

    def _take(self, state: int, character: str) -> int:
        if character not in self._takers:
            self._takers[character] = sum(
                1 << n
                for n, item in enumerate(self._items)
                if item != "*"
                and (item in (character, "?") or (len(item) > 1 and fnmatchcase(character, item)))
            )
        return self._past_stars((state & self._takers[character]) << 1 | state & self._stars)

    def _take_anything(self, state: int, spaces: bool) -> int:
        for n, item in enumerate(self._items):
            if state >> n & 1 and (spaces or item != " "):
                state |= 2 << n
        return state

    def _past_stars(self, state: int) -> int:
        return state | (state & self._stars) << 1


def _may_vanish(word: str) -> bool:
    return len(word) > 1 and not word.strip(HOLE)


_compiled = lru_cache(maxsize=512)(_Glob)
