"""The answers to an active party's questions."""
