"""Arrow arrays from their buffers.

`pyarrow.array` imports pandas, which takes longer than making the whole default dataset.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def numbers(values: NDArray[Any]) -> pa.Array:
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values.ravel()
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(data)])


def binaries(values: Sequence[bytes]) -> pa.Array:
    ends = np.cumsum([0, *map(len, values)], dtype=np.int64)
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(b"".join(values))]
    # The cast refuses what 32-bit offsets cannot hold.
    return pa.Array.from_buffers(pa.large_binary(), len(values), buffers).cast(pa.binary())


def texts(values: Sequence[str]) -> pa.Array:
    return binaries([value.encode() for value in values]).cast(pa.string())
