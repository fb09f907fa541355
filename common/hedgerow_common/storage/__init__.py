"""What a home keeps on disk: settings, files, locks and its database."""
