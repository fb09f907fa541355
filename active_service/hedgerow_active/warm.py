"""Loads the compiled kernels, or compiles them the first time, before a request has to wait for that."""

import pyarrow as pa

from hedgerow_active.trees import warm
from hedgerow_common import nodes
from hedgerow_common.columns import Kind
from hedgerow_common.cuts import cut


def warm_up() -> None:
    values = pa.chunked_array([[0.0, 1.0]])
    cut("", Kind.NUMBER, values, 2, 1).buckets(values)
    nodes.compile_kernels()
    warm.compile_kernels()
