"""The command line: one short module a command, loaded only when it runs."""
