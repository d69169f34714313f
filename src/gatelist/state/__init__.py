"""What outlasts a process: the audit log, asks, approvals and tokens."""

DATABASE_FILE = "state.db"
