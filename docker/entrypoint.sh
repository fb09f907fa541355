#!/bin/sh
# numba will not read a cache that it cannot write to, and the root file system is read-only.
set -eu
cp -RT /opt/kernels "$NUMBA_CACHE_DIR"
exec "$@"
