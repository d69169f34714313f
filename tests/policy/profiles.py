"""Pieces of a profile, for tables of cases."""


def rule(key, action, **when):
    return {"pattern": key, "action": action, **({"when": when} if when else {})}


def rules(*listed, **more):
    return {"rules": listed, **more}


def sandbox(**block):
    return {"sandbox": block}
