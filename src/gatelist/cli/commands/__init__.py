"""One module a command. Each has `configure(parser)` and `run(args)`, which gives the exit code."""
