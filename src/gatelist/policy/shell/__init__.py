"""Reads a shell line into the commands it would run and the files they name. Runs nothing.

scanner, lexer, grammar     text to a tree
expansion, scope            a word to its possible values
wrappers, git, builtins     what a command starts or changes in its turn
assignments                 the variables that a line sets out of sight
spellings, operands         what rules are matched against
effects, administration     what the gate's protection of itself needs
reader                      the walk that joins them
"""

from gatelist.policy.shell.command import Command, Line, could_complete, matches
from gatelist.policy.shell.reader import read_line

__all__ = ["Command", "Line", "could_complete", "matches", "read_line"]
