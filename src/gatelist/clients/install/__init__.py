"""Puts the hook and the gateway into a client's settings, and takes them out again.

commands, layout                the commands that are written, and where each client reads them
parts                           which pieces a client's wiring is made of
pieces                          each kind of piece: how it is added, recognised and removed
jsonc, toml_tables, skill_dirs  edits that keep the rest of a person's file
settings                        a client's JSON or TOML file, read by place
moving                          the servers that `init` takes out of the clients' files
receipt                         what `install` found, so that `uninstall` can restore it
enforcement                     what the texts of those files enforce
changes, plan, trial            the files before and after, tried first, and written all or none
"""
