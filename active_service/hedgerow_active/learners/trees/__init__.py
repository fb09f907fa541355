"""The format of trees, and the kernels that grow and walk them."""
