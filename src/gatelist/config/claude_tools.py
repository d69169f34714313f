"""Claude Code's names for the native tools. Its hooks match on the first name of each."""

CLAUDE_TOOLS = {
    "read": ("Read", "NotebookRead"),
    "write": ("Write",),
    "edit": ("Edit", "MultiEdit", "NotebookEdit"),
    "glob": ("Glob",),
    "grep": ("Grep",),
    "list": ("LS",),
    "bash": ("Bash", "PowerShell", "Monitor"),
    "web_fetch": ("WebFetch",),
    "web_search": ("WebSearch",),
}
