"""Keeps secrets out of what a model is shown."""
