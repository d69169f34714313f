"""The command line. A command's module is loaded only when it runs."""
