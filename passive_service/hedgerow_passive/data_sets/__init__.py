"""Cut tables, snapshots and tags, and how a table becomes them."""
