"""The format of trees, and the kernels that grow and walk them.

Start with `ensemble`, the format, and `walk`, which scores it. For growing, read `tree_state` and `node_steps`, and
then `depth_first`, the simpler of the two drivers.
"""
