"""Exit codes."""

from gatelist.policy.decision import Verdict

OK = 0
NO = 1  # denied, or there are findings
BAD_INPUT = 2
ASK = 3
INTERRUPTED = 130

FOR_VERDICT = {Verdict.ALLOW: OK, Verdict.DENY: NO, Verdict.ASK: ASK}
