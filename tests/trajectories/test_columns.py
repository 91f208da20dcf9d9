import numpy as np
import pyarrow as pa
import pytest

from gridlens.trajectories import columns


@pytest.mark.parametrize("kind", [bool, np.int8, np.int32, np.float32])
@pytest.mark.parametrize("rows", [slice(0), slice(None), slice(3, None, 2)])
def test_numbers_are_those_that_pyarrow_makes(kind, rows):
    values = np.random.default_rng(0).integers(3, size=21).astype(kind)[rows]
    assert columns.numbers(values).equals(pa.array(values))


def test_texts_are_those_that_pyarrow_makes():
    for texts in ([], [""], ["go to the ball", "", "öffne die Tür"]):
        assert columns.texts(texts).equals(pa.array(texts, pa.string()))
    assert columns.binaries([b"\0\xff", b""]).equals(pa.array([b"\0\xff", b""]))
