"""The tools that gatelist runs itself."""
