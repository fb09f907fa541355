"""What the active party keeps in its home. All its SQL is here."""
