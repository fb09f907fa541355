"""Everything that the active party says to passive parties. No module here is given a label."""
