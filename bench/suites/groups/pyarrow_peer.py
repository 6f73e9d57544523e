"""Answers the question that peers.ts gives it. Prints the time, and leaves the answer in a file."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

task = json.loads(sys.argv[1])
CHUNK_ROWS = 2**20

dictionaries = {
    column["name"]: pa.array([f"id{n + 1:0{column['digits']}}" for n in range(column["values"])])
    for column in task["columns"]
    if "digits" in column
}


def draw(indices, column):
    words = indices
    for step, stir in enumerate(task["STIRS"]):
        words = (words ^ (words >> stir["shift"])) * np.uint32(stir["factor"])
        if step == 0:
            words += np.uint32(column * task["COLUMN_STRIDE"] % 2**32)
    return words


def make_chunk(start):
    indices = np.arange(start, min(start + CHUNK_ROWS, task["rows"]), dtype=np.uint32)
    columns = {}
    for column in task["columns"]:
        name = column["name"]
        words = draw(indices, column["position"])
        if "values" not in column:
            columns[name] = words.astype(np.float64) * 100 / 2**32
            continue
        numbers = (words % column["values"]).astype(np.int32)
        if name in dictionaries:
            columns[name] = pa.DictionaryArray.from_arrays(numbers, dictionaries[name])
        else:
            columns[name] = numbers + 1
    return pa.record_batch(columns)


def answer(table, question, names):
    aggregates = [(column, kind) for kind, column in question["aggregates"]]
    groups = table.group_by(question["by"]).aggregate(aggregates)
    if "top" not in question:
        return groups
    return groups.take(pc.select_k_unstable(groups, question["top"], [(names[0], "descending")]))


def numbers_of(column):
    if pa.types.is_dictionary(column.type):
        return np.concatenate([chunk.indices.to_numpy() + 1 for chunk in column.chunks])
    return column.to_numpy()


with ThreadPoolExecutor() as pool:
    table = pa.Table.from_batches(pool.map(make_chunk, range(0, task["rows"], CHUNK_ROWS)))

question = task["question"]
names = [f"{column}_{kind}" for kind, column in question["aggregates"]]
times = []
while len(times) < task["RUNS"]["most"] and sum(times) < task["RUNS"]["seconds"]:
    began = time.perf_counter()
    groups = answer(table, question, names)
    times.append(time.perf_counter() - began)

keys = [numbers_of(groups[name]) for name in question["by"]]
values = [numbers_of(groups[name]) for name in names]
order = np.argsort(-values[0]) if "top" in question else np.lexsort(keys[::-1])
np.column_stack(keys + values).astype(np.float64)[order].tofile(task["file"])
print(min(times))
