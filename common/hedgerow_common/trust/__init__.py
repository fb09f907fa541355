"""Keys, certificates, and the organisations that a home has pinned."""
