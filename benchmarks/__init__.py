"""What the gate costs. Run `python -m benchmarks`."""
