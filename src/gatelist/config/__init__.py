"""Files to profiles, with located errors."""
