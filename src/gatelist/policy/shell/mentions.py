"""Words that name no file, unless the line turns text into arguments: `echo .env > list`."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from gatelist.policy.shell.command import Command
from gatelist.policy.shell.effects import Effects
from gatelist.policy.shell.place import Place


class Mentions:
    def __init__(self) -> None:
        # Whether it may do so with text from anywhere in it, as xargs does.
        self.relayed = False
        self._noted: list[tuple[str, Sequence[str], Place]] = []

    def note(self, written: str, effects: Effects, place: Place, *, captured: bool) -> None:
        """What a command prints into another may be opened there, so it joins the effects."""
        if not captured:
            self._noted.append((written, effects.mentions, place))
            return
        self.note_lists(written, effects.mentions, place)
        for word in effects.mentions:
            effects.may_read(word)
        paths = map(posixpath.normpath, (*effects.reads, *effects.guesses))
        self.relayed |= any(path in place.touched for path in paths)

    def note_lists(self, written: str, texts: Sequence[str], place: Place) -> None:
        words = {word: None for text in texts for word in re.split(r"\s+|\\[n0]", text)}
        self._noted.append((written, list(words), place))

    def commands(self) -> Iterator[Command]:
        for written, words, place in self._noted if self.relayed else ():
            effects = Effects(place)
            for word in words:
                effects.may_read(word)
            yield effects.command(written)
