"""The stated limits. `docs/operations.md` lists them for users."""

MAX_ROWS = 200_000_000
MAX_COLUMNS = 10_000
MAX_CLASSES = 100
