"""Has the operating system hold an agent's box. `entry` is the way in."""
