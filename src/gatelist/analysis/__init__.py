"""Questions about a whole policy: doctor, diff and learn."""
