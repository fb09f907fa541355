"""Calls to passive parties: connections, retries and checked answers. Their messages stop here."""
