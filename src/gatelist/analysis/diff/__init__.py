"""Does a change widen access? `versions` loads each side, and `compare` answers."""
