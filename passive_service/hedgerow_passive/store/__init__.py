"""What the passive party keeps in its home. All its SQL is here."""
