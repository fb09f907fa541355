"""From rows and a model to scores."""
