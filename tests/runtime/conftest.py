from tests.runtime.stores import postgres, store

__all__ = ["postgres", "store"]
