"""gRPC: a message in, one use case, a message out."""
