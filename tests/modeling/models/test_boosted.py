import sys

import pytest

from modeling.models import boosted
from storage.errors import QoelabError


def test_a_missing_openmp_library_is_named(tmp_path, monkeypatch):
    (tmp_path / "lightgbm.py").write_text("raise OSError('libgomp.so.1: cannot open shared object file')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    with pytest.raises(QoelabError, match="libgomp1 on Debian"):
        boosted.make_regressor(3, rows=100, seed=0)
