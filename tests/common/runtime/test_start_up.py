import os
import subprocess
import sys

from tests.support.parties import World


def python(script, **environment):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=os.environ | environment)


def test_kernels_run_where_no_cache_can_be_written():
    script = """
import tempfile
def refuse(*_, **__):
    raise PermissionError
tempfile.TemporaryFile = refuse  # which is how numba tries each folder
import hedgerow_active.learners.trees.depth_first, hedgerow_common.psi.kkrt, numpy
from hedgerow_common.tables.buckets import nodes
print(nodes.root(numpy.array([[7]], "u1"), numpy.arange(1), numpy.arange(1)), nodes._gather.stats.cache_path)
"""
    ran = python(script)
    assert ran.stdout == "[[7]] None\n", ran.stderr


def test_a_libsodium_that_cannot_be_loaded_is_explained(tmp_path):
    shop = World(tmp_path).party("passive", "shop")
    script = f"""
import ctypes, sys
from hedgerow.cli import main
def refuse(path):
    raise OSError("failed to map segment from shared object")
ctypes.cdll.LoadLibrary = refuse
sys.argv[1:] = ["doctor", "--home", {str(shop.path)!r}]
main()
"""
    said = python(script, TMPDIR=str(tmp_path)).stderr
    assert said.startswith("Error: libsodium cannot be loaded") and "glibc 2.33" in said and "TMPDIR" in said
