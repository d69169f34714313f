"""The gate for Python agent frameworks. Each module imports its own framework."""
