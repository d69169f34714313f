"""Judges what a coding agent is about to do.

supervisor, worker            the process that waits, and the one that reads stdin and replies
whereabouts, parsed           which policies bind, and loading them quickly
event                         a client's JSON, checked
identity, conversations       whose call it is, and under whom
requests                      the call as keys and arguments, by way of:
  shell, patch, paths, skills, mcp, spellings, resources
judge                         those requests, through the guard
results, filters              what the model is to see of a call that has run
seams, tickets, entering      how a shell call gets into its box
dotenv                        whether the project's own files chose the agent
sharing                       one reply, where a call meets several of our hooks
"""
