from tests.state.stores import postgres

__all__ = ["postgres"]
