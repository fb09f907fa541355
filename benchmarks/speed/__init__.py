"""Hedgerow's real services, timed beside other libraries. Run `python -m benchmarks.speed --help`."""
