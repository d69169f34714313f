"""What outlasts a process: the audit log, asks, approvals and tokens."""
