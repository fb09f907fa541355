"""Private set intersection, and the cryptography beneath it."""
