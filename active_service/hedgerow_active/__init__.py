"""The active party: it holds the labels, trains models and serves predictions."""
