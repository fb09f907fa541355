"""The passive party: it holds columns, and discloses what its operator granted."""
