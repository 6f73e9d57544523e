// A table of 64 B rows with random 64-bit keys, beside an array of as many rows.
import type { VirtualMultiArray } from 'virtual-multi-array';
import { KEY_KINDS, type KeyedRow, KeyedRows, type KeyKind } from '../../data/keyed-rows';
import { expectBytes, expectValue } from '../../data/pattern';
import { randomIndices } from '../../data/random';
import type { Bench } from '../../harness/bench';
import type { Reference } from '../../harness/reference';
import { type Measurement, type Row, Skip, type Suite, type Target } from '../../harness/suite';
import { median, medianOf, medianOfAsync, secondsOf } from '../../harness/timing';
import { formatNumber } from '../../internals';
import { serve } from '../service/clients';
import { drawsFor, FilledTable, MILLION, rowsFitting, timeBatches } from './filled-table';
import { lmdbLookups, mapLookups } from './peers';

const ROWS = 1e8;
const SIZES = [16, 256, 4096, 65_536, MILLION];
const PEER_SIZE = 4096;
const CLIENTS = 1000;
const CLIENT_SAMPLES = 5;

type Figures = Map<string, Measurement>;

async function compareBatches(
  filled: FilledTable,
  array: VirtualMultiArray<KeyedRow>,
  figures: Figures,
): Promise<void> {
  using pinned = array.allocate(filled.batch);
  for (const wanted of SIZES) {
    const size = Math.min(wanted, filled.batch);
    const indices = drawsFor(size, array.length);
    const into = pinned.subarray(0, size);
    const value = await timeBatches(size, (start) =>
      array.getMany(indices.subarray(start, start + size), into),
    );
    const some = indices.subarray(0, size);
    expectBytes(array.getMany(some, into).bytes, filled.data.rows(some).bytes);
    const reference = { name: "the array's", value };
    figures.set(`found-${wanted}`, { value: await filled.timeLookups(size), reference });
    figures.set(`missing-${wanted}`, { value: await filled.timeLookups(size, false), reference });
  }
}

/** The calls write the rows that are there already, so that reads can be checked afterwards. */
async function compareClients(
  bench: Bench,
  filled: FilledTable,
  array: VirtualMultiArray<KeyedRow>,
  figures: Figures,
): Promise<void> {
  const { table, data } = filled;
  const calls = bench.count(100_000);
  type Call = (number: number, row: KeyedRow) => Promise<unknown>;
  async function rateOf(call: Call, reads: boolean): Promise<number> {
    const seconds = await medianOfAsync(CLIENT_SAMPLES, async () => {
      const numbers = randomIndices(calls, array.length);
      const rows = data.rows(numbers).toArray();
      let right = 0;
      const sample = await serve(CLIENTS, calls, async (n) => {
        const answer = (await call(numbers[n], rows[n])) as KeyedRow | undefined;
        if (answer?.id === rows[n].id) right++;
      });
      expectValue(right, reads ? calls : 0);
      filled.verify(numbers.subarray(0, filled.batch));
      return sample;
    });
    return calls / seconds / 1e6;
  }
  async function compare(id: string, ours: Call, theirs: Call): Promise<void> {
    const reference = { name: "the array's", value: await rateOf(theirs, id === 'get-async') };
    figures.set(id, { value: await rateOf(ours, id === 'get-async'), reference });
  }
  await compare(
    'get-async',
    (_, row) => table.getAsync(row.id),
    (number) => array.getAsync(number),
  );
  await compare(
    'set-async',
    (_, row) => table.setAsync(row),
    (number, row) => array.setAsync(number, row),
  );
}

function timeLoneGets(bench: Bench, { table, data, end }: FilledTable): Measurement {
  const calls = bench.count(2000);
  const seconds = medianOf(7, () => {
    const keys = data.keys(randomIndices(calls, end)).toArray();
    return secondsOf(() =>
      keys.forEach((key) => expectValue(Number(table.get(key)?.id === key), 1)),
    );
  });
  return { value: (seconds * 1e6) / calls, reference: bench.ceiling.pageRead(data.codec.size) };
}

async function measureAll(bench: Bench): Promise<Figures> {
  const rows = rowsFitting(bench, ROWS);
  const data = new KeyedRows();
  const filled = bench.own(FilledTable.of(bench, data, rows));
  const array = bench.array(data.codec, rows);
  const source = data.prepare(bench.own(array.allocate(filled.batch)));
  for (let first = 0; first < rows; first += filled.batch) {
    array.write(
      first,
      data.writeRows({ first, length: Math.min(filled.batch, rows - first) }, source),
    );
  }

  const figures: Figures = new Map();
  await compareBatches(filled, array, figures);
  figures.set('lone', timeLoneGets(bench, filled));
  await compareClients(bench, filled, array, figures);
  const detail = `batches of ${formatNumber(filled.batch)}, in a table of ${formatNumber(rows)} rows`;
  const rateOf = (seconds: number[]): Measurement => ({
    value: filled.batch / median(seconds) / 1e6,
    detail,
  });
  figures.set('delete', rateOf(filled.removeOldest(7 * filled.batch)));
  figures.set('set', rateOf(filled.add(7 * filled.batch)));
  filled.verify({ first: 0, length: filled.batch }, false);
  filled.verifyAll();
  return figures;
}

async function figure(bench: Bench, id: string): Promise<Measurement> {
  return (await bench.once(measureAll)).get(id) ?? { value: NaN };
}

function rowOf(id: string, title: string, unit: string, target: Target): Row {
  return { id: `table-${id}`, title, unit, target, measure: (bench) => figure(bench, id) };
}

function batchRows(size: number): Row[] {
  const target = { atMost: 1.4, relative: true };
  const title = `getMany of ${formatNumber(size)}`;
  return [
    rowOf(`found-${size}`, `${title}, all found`, 'µs', target),
    rowOf(`missing-${size}`, `${title}, none found`, 'µs', target),
  ];
}

function peerRow(
  id: string,
  peer: (bench: Bench, data: KeyedRows, size: number) => Promise<Reference>,
): Row {
  return {
    id: `table-beside-${id}`,
    title: `getMany of ${formatNumber(PEER_SIZE)} beside ${id}: a key`,
    unit: 'ns',
    async measure(bench) {
      const size = Math.min(PEER_SIZE, Math.ceil(rowsFitting(bench, ROWS) / 16));
      const { value } = await figure(bench, `found-${PEER_SIZE}`);
      return { value: (value * 1e3) / size, reference: await peer(bench, new KeyedRows(), size) };
    },
  };
}

function keyRow(id: string, title: string, kind: KeyKind): Row {
  return {
    id: `table-keys-${id}`,
    title: `getMany of ${formatNumber(MILLION)}, ${title}`,
    unit: 'M/s',
    target: { atLeast: 0.7, relative: true },
    async measure(bench) {
      const { value: usual } = await figure(bench, `found-${MILLION}`);
      using filled = FilledTable.of(bench, new KeyedRows(kind), rowsFitting(bench, ROWS));
      const value = filled.batch / (await filled.timeLookups(filled.batch));
      return { value, reference: { name: 'random u64 keys', value: filled.batch / usual } };
    },
  };
}

async function kernelsAlone(bench: Bench): Promise<Measurement> {
  using filled = FilledTable.of(
    bench,
    new KeyedRows(KEY_KINDS.random, 32),
    rowsFitting(bench, ROWS),
  );
  const [value, missing] = [await filled.kernelRate(), await filled.kernelRate(false)];
  if (value === undefined) throw new Skip('the host card runs no kernels');
  return { value, detail: `${formatNumber(missing ?? NaN)} G/s where none is found` };
}

export const tableLookups: Suite = {
  id: 'table',
  title: 'A table of 64 B rows with random u64 keys, its index at its fullest',
  rows: [
    ...SIZES.flatMap(batchRows),
    peerRow('Map', mapLookups),
    peerRow('lmdb', lmdbLookups),
    {
      id: 'table-kernels',
      title: "getMany's kernels alone, 32 B rows",
      unit: 'G/s',
      target: { atLeast: 3.9 },
      measure: kernelsAlone,
    },
    rowOf('set', 'setMany of new keys, pinned', 'M/s', { atLeast: 250 }),
    rowOf('delete', 'deleteMany', 'M/s', { atLeast: 400 }),
    rowOf('get-async', '1,000 clients, getAsync', 'M/s', { atLeast: 0.75, relative: true }),
    rowOf('set-async', '1,000 clients, setAsync', 'M/s', { atLeast: 0.5, relative: true }),
    rowOf('lone', 'A lone get', 'µs', { atMost: 2.5, relative: true }),
    {
      id: 'table-low-latency',
      title: 'The same with lowLatency',
      unit: 'µs',
      target: { atMost: 0.8, relative: true },
      measure(bench) {
        using filled = FilledTable.of(bench, new KeyedRows(), rowsFitting(bench, ROWS), {
          lowLatency: true,
        });
        return timeLoneGets(bench, filled);
      },
    },
    keyRow('uuid', 'keys of 16 B', KEY_KINDS.uuid),
    keyRow('text', 'text keys of 36 B', KEY_KINDS.text),
    keyRow('counting', 'keys that count up', KEY_KINDS.counting),
    keyRow('spread', 'multiples of 2^32', KEY_KINDS.spread),
  ],
};
