"""Other tools' files as a policy.

An import never widens: what cannot be carried over becomes stricter, and is reported.
"""
