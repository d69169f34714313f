from tests.state.stores import postgres, store

__all__ = ["postgres", "store"]
