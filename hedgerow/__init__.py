"""Hedgerow: tree models trained across organisations."""
