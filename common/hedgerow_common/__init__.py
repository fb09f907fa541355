"""What both parties share: identity, transport, tables, buckets and set intersection."""
