"""Who may be told what, and the record of what they were told."""
