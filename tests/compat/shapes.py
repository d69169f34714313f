"""The fields of a JSON value, and whether a later value still has them."""

# A program branches on these, so their values are kept as well as their types.
_TAGS = ("type", "role", "verdict", "status")


def shape(value, field=""):
    if isinstance(value, dict):
        return {name: shape(each, name) for name, each in value.items()}
    if isinstance(value, list):
        return list({repr(each): each for each in map(shape, value)}.values())
    if isinstance(value, str):
        return f"={value}" if field in _TAGS else "text"
    if value is None:
        return None
    return "flag" if isinstance(value, bool) else "number"


def losses(old, new, at="$"):
    """What the shape `old` has and `new` lacks. A field that was null may now hold anything."""
    if isinstance(old, dict) and isinstance(new, dict):
        gone = [f"{at}.{name} is gone" for name in old if name not in new]
        kept = [name for name in old if name in new]
        return gone + [loss for key in kept for loss in losses(old[key], new[key], f"{at}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and new:
        nearest = (min((losses(one, each, f"{at}[]") for each in new), key=len) for one in old)
        return [loss for found in nearest for loss in found]
    return [] if old in (None, new) else [f"{at} was {old}, and is {new}"]
