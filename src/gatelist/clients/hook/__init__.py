"""Judges what a coding agent is about to do. It knows nothing of stdin and exit codes.

parsed                        the project, loaded quickly
event                         a client's JSON, checked
identity, conversations       whose call it is, and under whom
subjects                      the call as keys and arguments, by way of:
  shell, patch, paths, skills, mcp, spellings, resources
judge                         the one answer
"""
