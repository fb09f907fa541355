"""Where and how work runs: threads, clusters, child processes, kernels, logs and metrics."""
