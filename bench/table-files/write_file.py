"""Writes a file of random events for `npm run bench:files`. It needs pyarrow and NumPy.

    python3 write_file.py events.parquet 10
    python3 write_file.py events.arrow 10 lz4

The number is the GiB that the rows take as an array. Parquet is compressed with Snappy.
"""
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

ROW_BYTES = 56
ROWS_IN_GROUP = 2**20
ROWS_IN_BATCH = 2**16
CITIES = pa.array(["Accra", "Bergen", "Chiang Mai", "Dunedin", "Rio de Janeiro"])


def random_group(random):
    n = ROWS_IN_GROUP
    return pa.table(
        {
            "user": random.integers(0, 2**40, n),
            "time": random.integers(0, 2**31, n),
            "price": random.random(n),
            "item": random.integers(0, 10**6, n, dtype=np.int32),
            "amount": random.integers(1, 100, n, dtype=np.int32),
            "rating": pa.array(random.random(n, dtype=np.float32), mask=random.random(n) < 0.1),
            "city": CITIES.take(random.integers(0, len(CITIES), n)),
        }
    )


def main(path, gibibytes, compression=None):
    random = np.random.default_rng()
    schema = random_group(random).schema
    if path.endswith(".parquet"):
        writer, rows = pq.ParquetWriter(path, schema), ROWS_IN_GROUP
    else:
        options = pa.ipc.IpcWriteOptions(compression=compression)
        writer, rows = pa.ipc.new_file(path, schema, options=options), ROWS_IN_BATCH
    with writer:
        for _ in range(max(round(float(gibibytes) * 2**30 / ROW_BYTES / ROWS_IN_GROUP), 1)):
            writer.write_table(random_group(random), rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
