"""gRPC as both services use it."""
