"""From a job's table to a model."""
