"""Writes a .npy file whose elements count from 0 in row-major order.

usage: ramp.py FILE TYPE C|F SIZE...

TYPE is NumPy's, such as '<f4', and C or F is the order in the file.
"""

import itertools
import math
import pathlib
import struct
import sys

CODES = {"f2": "e", "f4": "f", "f8": "d", "i2": "h", "i8": "q", "u1": "B", "b1": "?"}

path, description, order = sys.argv[1:4]
shape = tuple(map(int, sys.argv[4:]))

indices = list(itertools.product(*map(range, shape)))
values = list(range(math.prod(shape)))
if order == "F":
    values.sort(key=lambda value: indices[value][::-1])

fields = {"descr": description, "fortran_order": order == "F", "shape": shape}
header = f"{fields!s:117}\n".encode()
layout = description[0].replace("|", "<") + CODES[description[1:]] * len(values)
pathlib.Path(path).write_bytes(
    b"\x93NUMPY\1\0"
    + struct.pack("<H", len(header))
    + header
    + struct.pack(layout, *values)
)
