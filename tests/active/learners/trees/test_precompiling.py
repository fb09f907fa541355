import pickle
import subprocess
import sys

import numpy as np
from numba.core.dispatcher import Dispatcher

from hedgerow_active.learners.trees.contributions import top_reasons
from hedgerow_active.learners.trees.ensemble import Ensemble
from hedgerow_active.learners.trees.inputs import Columns, Target
from hedgerow_active.learners.trees.precompiling import compile_kernels
from hedgerow_active.learners.trees.walk import predict
from tests.active.learners.trees.tables import TASKS, Table, contributions, grow, make_table


def kernels():
    modules = [module for name, module in sys.modules.items() if name.startswith("hedgerow_active.learners.trees.")]
    found = {value for module in modules for value in vars(module).values() if isinstance(value, Dispatcher)}
    return [kernel for kernel in found if not kernel.targetoptions.get("no_cpython_wrapper")]


def test_every_kernel_is_compiled_once_for_every_kind_of_array(tmp_path):
    compile_kernels()
    for classes in TASKS:
        buckets, columns, target = make_table(classes, weighted=True)
        np.save(tmp_path / f"{classes}.npy", buckets)
        columns = Columns(columns.sizes.astype(np.int64), columns.ordered.repeat(2)[::2])
        target = Target(target.values.repeat(2)[::2], np.int32(classes), target.weights.astype(np.float32))
        for laid_out in (np.load(tmp_path / f"{classes}.npy", "r"), np.asfortranarray(buckets), buckets[:, ::-1]):
            grown = grow(Table(laid_out, columns, target), min_leaf=np.int32(2), min_gain=0, seed=2**63)
            unaligned = {
                name: np.frombuffer(b"." + array.tobytes(), array.dtype, offset=1).reshape(array.shape)
                for name, array in grown.arrays().items()
            }
            for ensemble in (pickle.loads(pickle.dumps(grown)), Ensemble.from_arrays(unaligned, columns)):
                predict(ensemble, laid_out)
                top_reasons(ensemble, laid_out[:, :1], 1)
                contributions(ensemble, laid_out, np.zeros(600, np.int8))
    assert {len(kernel.signatures) for kernel in kernels()} == {1}


def test_a_second_process_compiles_nothing():
    compile_kernels()
    script = """
from numba.core.event import install_recorder
from hedgerow_active.learners.trees.precompiling import compile_kernels
with install_recorder("numba:compile") as compiled:
    compile_kernels()
print(len(compiled.buffer))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "0\n"
