"""Each case is a function that takes the bench and yields rows of the report."""
