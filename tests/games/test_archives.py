import io
import zipfile

import numpy as np
import pytest

from nashcheck import InputError, exploitability
from nashcheck.core import limits
from nashcheck.core.destinations import check_destination
from nashcheck.games.formats.npz.archive import archive_kind, read_archive, write_archive


@pytest.fixture
def path(tmp_path):
    write_archive(path := tmp_path / "a.npz", {"title": "é", "kind": "game"}, {"x": np.arange(3.0)})
    return path


def test_an_archive_keeps_its_header_and_arrays(path):
    header, arrays = read_archive(path, "game")
    assert header == {"format": 3, "kind": "game", "title": "é"}
    assert {name: array.tolist() for name, array in arrays.items()} == {"x": [0, 1, 2]}
    check_destination(path, archive_kind("game"))
    with pytest.raises(InputError, match="not a certificate that nashcheck wrote"):
        check_destination(path, archive_kind("certificate"))


def test_an_archive_of_another_kind_is_named(path):
    with pytest.raises(InputError, match=r"holds a game\. Give one that holds a certificate"):
        read_archive(path, "certificate")
    with pytest.raises(InputError, match="holds a game, and no policies"):
        exploitability("rps", path)
    write_archive(path, {"kind": "game", "format": 4}, {})
    with pytest.raises(InputError, match="format 4 is not known"):
        read_archive(path)
    np.savez(path, row=np.ones(3) / 3)
    with pytest.raises(InputError, match="If it holds policies"):
        read_archive(path, "game")


@pytest.mark.parametrize(("descr", "shape"), [("<f8", (10**13,)), ("<f8", (0,)), ("|O", (1,))])
def test_an_array_that_is_not_what_it_claims_is_refused_unread(path, descr, shape):
    np.lib.format.write_array_header_1_0(head := io.BytesIO(), {"descr": descr, "fortran_order": False, "shape": shape})
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("y.npy", head.getvalue() + bytes(8))
    with pytest.raises(InputError, match="damaged"):
        read_archive(path)


def test_an_archive_past_the_limit_is_neither_read_nor_written(path, monkeypatch):
    before = path.read_bytes()
    monkeypatch.setattr(limits, "ARCHIVE_BYTES", 100)
    for work in (lambda: read_archive(path), lambda: write_archive(path, {"kind": "game"}, {})):
        with pytest.raises(InputError, match="past the limit"):
            work()
    assert path.read_bytes() == before
