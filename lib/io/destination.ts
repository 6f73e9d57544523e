// Where a load's elements go. Loaders see only a Sink, and never make an array themselves.
import { ArrayCore, withoutCallLimit } from '../array/core';
import { ARRAY_OPTION_KEYS, type ArrayOptions } from '../array/options';
import { checkInteger } from '../checks';
import type { Codec } from '../codec/codec';
import { outOfRange } from '../errors';
import { VirtualMultiArray } from '../virtual-multi-array';
import { type Destination, fillInto, type Sink } from './into';
import type { Checked, Progress } from './options';

type Options = ArrayOptions & Progress & Checked & { length?: number };
/** Settles only when all its writes have. */
type Fill<T> = (sink: Sink<T>) => Promise<void>;

/**
 * Lets `fill` write the rows to `into`, or else to a new array, which on failure holds nothing.
 * `rows` is their number, where that is known beforehand.
 */
export async function fillDestination<T>(
  codec: Codec<T>,
  rows: number | undefined,
  options: Options,
  fill: Fill<T>,
): Promise<Destination> {
  const { length = rows, into, signal } = options;
  if (into) return fillInto(into, { rows, signal }, fill);
  if (length === undefined) return fillUnknownLength(codec, options, fill);
  checkInteger('length', length, rows ?? 0, Number.MAX_SAFE_INTEGER);
  return makeArray(codec, length, options, (array) =>
    fill({
      allocate: (count) => array.allocate(count),
      async writeAsync(start, records) {
        const end = start + records.length;
        if (end > length) throw outOfRange('length', `at least ${end}, as the data has,`, length);
        return withoutCallLimit(array, () => array.writeAsync(start, records));
      },
    }),
  );
}

async function makeArray<T>(
  codec: Codec<T>,
  length: number,
  options: Options,
  prepare: (array: VirtualMultiArray<T>) => Promise<void>,
): Promise<VirtualMultiArray<T>> {
  options.signal?.throwIfAborted();
  const array = await createArray(codec, length, arrayOptionsOf(options));
  try {
    await prepare(array);
    array.flush();
    return array;
  } catch (error) {
    array.close();
    throw error;
  }
}

/** Collects the rows in VRAM until their number is known, so that RAM use doesn't grow with it. */
async function fillUnknownLength<T>(
  codec: Codec<T>,
  options: Options,
  fill: Fill<T>,
): Promise<VirtualMultiArray<T>> {
  // This has the options checked before any data is read.
  using empty = new VirtualMultiArray(codec, 0, arrayOptionsOf(options));
  const { cards, memMult } = empty;
  using rows = new VirtualMultiArray(codec, 0, { cards, memMult, maxLength: Infinity });
  await fill({
    allocate: (count) => rows.allocate(count),
    writeAsync: async (_start, records) => void (await rows.appendAsync(records)),
  });
  return await makeArray(codec, rows.length, options, (whole) => whole.copyFrom(rows));
}

/** Taking and zeroing VRAM may wait for other arrays' work, so it is done off the event loop. */
function createArray<T>(
  codec: Codec<T>,
  length: number,
  options: ArrayOptions,
): Promise<VirtualMultiArray<T>> {
  return new Promise((resolve, reject) => {
    ArrayCore.createAsync(codec, length, { options, zeroed: true }, (error, core) => {
      if (core) resolve(new VirtualMultiArray(core));
      else reject(error);
    });
  });
}

function arrayOptionsOf(options: Options): ArrayOptions {
  const given = ARRAY_OPTION_KEYS.filter((key) => options[key] !== undefined);
  return Object.fromEntries(given.map((key) => [key, options[key]]));
}
