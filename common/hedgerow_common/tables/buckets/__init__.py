"""From values to buckets, and answers from a table of buckets."""
