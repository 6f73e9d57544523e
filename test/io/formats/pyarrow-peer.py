"""pyarrow's side of pyarrow.test.js.

write FOLDER   saves one table in several ways, and prints the files' names as JSON
check FILE...  prints, for each file, how it differs from that table
"""

import json
import sys

import pyarrow as pa
import pyarrow.feather as feather
import pyarrow.parquet as parquet

ROWS = range(70_000)
KINDS = ["view", "click", "buy"]
TABLE = pa.table(
    {
        "at": pa.array(ROWS, pa.timestamp("us", "Europe/Oslo")),
        "day": pa.array(ROWS, pa.date32()),
        "town": [None if n % 3 == 0 else f"Köln {n}" for n in ROWS],
        "amount": [None if n % 5 == 0 else n / 4 for n in ROWS],
        "kind": pa.DictionaryArray.from_arrays(pa.array([n % 3 for n in ROWS], pa.int16()), KINDS),
    }
)


def write(folder):
    for method in ["lz4", "zstd"]:
        feather.write_feather(TABLE, f"{folder}/{method}.arrow", compression=method)
    parquet.write_table(TABLE, f"{folder}/default.parquet")
    return ["lz4.arrow", "zstd.arrow", "default.parquet"]


def differences(path):
    table = (parquet if path.endswith(".parquet") else feather).read_table(path)
    table.validate(full=True)
    return [
        f"{name} is {table[name].type}: {table[name][:3].to_pylist()}"
        for name in TABLE.column_names
        if not table[name].equals(TABLE[name])
    ]


def check(*paths):
    return [differences(path) for path in paths]


print(json.dumps({"write": write, "check": check}[sys.argv[1]](*sys.argv[2:])))
