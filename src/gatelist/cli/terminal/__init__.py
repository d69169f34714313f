"""Prompts, tables and progress, for a person at a terminal."""
