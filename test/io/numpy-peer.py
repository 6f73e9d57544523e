"""NumPy's side of numpy.test.js.

write FOLDER   saves files as users have them, and prints their rows as JSON
read FILE...   prints each file's dtype, shape and rows as JSON
"""

import json
import sys
import zipfile

import numpy as np


def plain(value):
    """A value as the library gives it, with numbers as text so that none is rounded."""
    if isinstance(value, np.ndarray):
        return [plain(item) for item in value]
    if isinstance(value, np.void):
        if value.dtype.names is None:
            return [repr(float(byte)) for byte in value.tobytes()]
        return {name: plain(value[name]) for name in value.dtype.names}
    if isinstance(value, np.complexfloating):
        return {"re": plain(value.real), "im": plain(value.imag)}
    if isinstance(value, (np.datetime64, np.timedelta64)):
        return plain(value.astype("i8"))
    if isinstance(value, np.bool_):
        return bool(value)
    if isinstance(value, (bytes, str)):
        return {"text": value.decode() if isinstance(value, bytes) else str(value)}
    if isinstance(value, np.integer) and value.itemsize == 8:
        return f"{value}n"
    return repr(float(value))


def samples():
    random = np.random.default_rng(5)
    fields = [("a", "u1"), ("b", "<f8"), ("c", "<i2", (2, 2)), ("d", [("e", "?"), ("f", "<u4")])]
    rows = [(n, n / 3, [[1, -2], [n, 4]], (n % 2, 2**32 - 1)) for n in range(5)]
    for code in ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]:
        limits = np.iinfo(code)
        for order, word in [("<", "little"), (">", "big")]:
            yield f"{code}-{word}", np.array([limits.min, 1, limits.max], order + code)
    for code in ["f2", "f4", "f8", "c8", "c16"]:
        for order, word in [("<", "little"), (">", "big")]:
            values = np.array([0.1, -0.0, np.nan, -np.inf, 6e-8], order + code)
            if code[0] == "c":
                values.imag = 2.5
            yield f"{code}-{word}", values
    yield "bool", np.array([True, False])
    yield "zero-d", np.array(4.5)
    yield "empty", np.zeros((0, 3), "f4")
    yield "three-d", random.random((2, 3, 4))
    yield "fortran", np.asfortranarray(random.integers(0, 999, (5, 3, 2)).astype(">i2"))
    yield "fortran-long", np.asfortranarray(random.integers(0, 9, (40_000, 2)).astype("f8"))
    yield "packed", np.array(rows, fields)
    yield "aligned", np.array(rows, np.dtype(fields, align=True))
    yield "swapped", np.array(rows, fields).astype(np.dtype(fields).newbyteorder(">"))
    yield "gaps", np.ones(2, {"names": ["p", "q"], "formats": ["u1", "f4"], "offsets": [3, 9]})
    yield "names", np.ones(2, [("größe", "f4"), ("名前", "u1"), ("a'b\"", "u1"), ("__proto__", "u1")])
    yield "bytes", np.array([b"", b"abc", "ü".encode()])
    yield "unicode", np.array(["", "αβ😀", "x"])
    yield "unicode-big", np.array(["αβ😀"], ">U4")
    yield "void", np.frombuffer(bytes(range(6)), "V3")
    yield "dates", np.array(["1969-12-31", "2026-12-25", "NaT"], "datetime64[ns]")


def write(folder):
    rows = {}
    for name, array in samples():
        for major in [3] if name == "names" else [1, 2, 3] if name == "aligned" else [1]:
            with open(f"{folder}/{name}-v{major}.npy", "wb") as file:
                np.lib.format.write_array(file, array, version=(major, 0))
            rows[f"{name}-v{major}.npy"] = plain(np.atleast_1d(array))
    archived = {name: array for name, array in samples() if name != "names"}
    np.savez(f"{folder}/stored.npz", **archived)
    np.savez_compressed(f"{folder}/deflated.npz", **archived)
    np.savez(f"{folder}/lone.npz", np.array([1, 2, 3], "u1"))
    np.savez_compressed(f"{folder}/lone-deflated.npz", np.arange(99))
    zipfile.ZIP64_LIMIT = 0  # Small files now get the records of one past 4 GiB.
    np.savez(f"{folder}/zip64.npz", **archived)
    np.save(f"{folder}/zero-width.npy", np.ones((3, 0)))
    np.save(f"{folder}/pickled.npy", np.array([{}], object))
    return rows


def read(*paths):
    arrays = [np.load(path) for path in paths]
    return [{"itemsize": it.itemsize, "shape": it.shape, "rows": plain(it)} for it in arrays]


print(json.dumps({"write": write, "read": read}[sys.argv[1]](*sys.argv[2:])))
