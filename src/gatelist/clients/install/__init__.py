"""Puts the hook and the gateway into a client's project settings, and takes them out again.

commands, layout                what is written, and where
jsonc, toml_tables, skill_dirs  edits that keep the rest of a person's file
receipt                         what `install` found, so that `uninstall` can restore it
changes, plan                   the files before and after, written all or none
"""
