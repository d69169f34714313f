"""Other tools' files to a policy, and a policy to their agent files.

An import never widens: what cannot be carried over becomes stricter, and is reported.
"""
