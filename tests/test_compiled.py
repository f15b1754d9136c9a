from numba.core import caching

from nashcheck.core.compiled import compiled


def test_compiling_needs_no_folder_for_its_cache(monkeypatch):
    def read_only(self):
        raise PermissionError

    def double(x):
        return 2 * x

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", read_only)
    assert compiled(double)(21) == 42
