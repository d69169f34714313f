"""Patterns, profiles, rules, layers and the decision. No I/O: what is on disk is passed in."""
