"""The use cases, for the service and the operator's commands alike."""
