import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from hedgerow_active.models import model
from hedgerow_active.models.cache import ModelCache
from hedgerow_common.errors import StorageError


@pytest.fixture
def loads(monkeypatch, tmp_path):
    """Model files of 100 bytes, named 0 to 19, and the list of those that were loaded."""

    def load(path, name):
        loaded.append(name)
        time.sleep(0.02)
        if not path.exists():
            raise StorageError(name)
        return name

    loaded = []
    monkeypatch.setattr(model, "load", load)
    for number in range(20):
        (tmp_path / str(number)).write_bytes(bytes(100))
    return loaded


def test_many_callers_load_a_model_once(loads, tmp_path):
    cache = ModelCache(1000)
    with ThreadPoolExecutor(64) as pool:
        assert set(pool.map(lambda _: cache.get(tmp_path / "0", "0"), range(64))) == {"0"}
    assert loads == ["0"]
    with pytest.raises(StorageError):
        cache.get(tmp_path / "late", "late")
    (tmp_path / "late").touch()
    assert cache.get(tmp_path / "late", "late") == "late"


@pytest.mark.parametrize(("most_bytes", "again"), [(2000, []), (1950, ["0"]), (0, list("123450"))])
def test_the_cache_is_bounded_by_bytes(loads, tmp_path, most_bytes, again):
    cache = ModelCache(most_bytes)
    for name in [*map(str, range(20)), *"123450"]:
        cache.get(tmp_path / name, name)
    assert loads[20:] == again


def test_unused_models_leave_memory_unless_they_are_kept(loads, tmp_path):
    cache = ModelCache(2000)
    for seconds in (60, 0, 0):
        for name in "01":
            cache.get(tmp_path / name, name)
        cache.drop_unused(seconds, kept={tmp_path / "0"})
    assert loads == ["0", "1", "1"]
