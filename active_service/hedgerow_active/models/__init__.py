"""A trained model, and the measures of one."""
