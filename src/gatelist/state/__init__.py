"""What outlasts a process: the audit log, asks, approvals, tokens, counts, stops and trust."""

DATABASE_FILE = "state.db"
