"""A policy as other tools' agent files."""
