"""`hedgerow demo`."""
