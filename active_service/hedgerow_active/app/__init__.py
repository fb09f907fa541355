"""The use cases. gRPC, the command line and the Python client call these, and nothing deeper."""
