"""Reads a shell line into the commands it would run and the files they name. Runs nothing.

scanner, lexer, grammar         text to a tree (`syntax`)
expansion, outputs, scope       a word to its possible values
table, programs, usage          what each program does with each of its arguments
options, operands, redirects    the three ways in which a command is given a file
flow, place                     what may have run before it, and the folder that it runs in
wrappers, git, find, builtins   what a command starts or changes in its turn
assignments                     the variables that a line sets out of sight
effects, mentions, addresses    the files and hosts that a command reaches
spellings, matching             what `command` patterns are matched against, and how
administration                  the commands of gatelist that only a person may run
reader, record, limits          the walk that joins them, what it gathers, and its bounds
"""

from gatelist.policy.shell.command import Command, Line
from gatelist.policy.shell.matching import could_complete, matches
from gatelist.policy.shell.reader import read_line

__all__ = ["Command", "Line", "could_complete", "matches", "read_line"]
