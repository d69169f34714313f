from tests.runtime.stores import postgres

__all__ = ["postgres"]
