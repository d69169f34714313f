"""Answers questions about every possible call, for `diff`, `doctor` and `learn`.

words        is there a text in these globs and in none of those?
formulas     and, or and not over globs and flags
solver       finds a call that makes a formula true, or shows that there is none
names        a profile's lists as formulas
paths        path patterns as formulas
values       conditions on arguments as formulas
conditions   a rule's `when` as formulas
verdicts     the decision as formulas
examples     from a solution to concrete calls
widenings    the calls on which one policy is looser than another, replayed through `decide`

`names`, `paths`, `values`, `conditions` and `verdicts` restate `gatelist.policy`. A change there
needs one here, and the property tests fail until it is made.
"""
