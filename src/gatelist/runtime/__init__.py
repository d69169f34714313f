"""What a gated call needs: approvals, the audit log, profile hooks, aliases, the skill tool."""
