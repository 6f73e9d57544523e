// Loads Arrow or Parquet files that have one schema, beside the library's own decoding of them.
//   npm run bench:files -- SMALL.parquet LARGE.parquet
// write_file.py makes such files.
import { strictEqual } from 'node:assert';
import { cpus } from 'node:os';
import type { Codec, VirtualMultiArray } from 'virtual-multi-array';
import { loadArrow } from 'virtual-multi-array/arrow';
import { loadParquet } from 'virtual-multi-array/parquet';
// eslint-disable-next-line no-restricted-imports -- In internals.ts, older builds would fail on it.
import { inspectFile } from '#dist/io/inspect';
import { watchingTheLoop } from '../harness/loop-delay';
import { describeCard, formatBytes, MiB, table } from '../internals';
import { decodeArrow, Decoded, decodeParquet } from './decoding';

const VERIFIED_ROWS = 1000;

interface Run {
  rows: number;
  seconds: number;
  /** Of all threads. */
  cpuSeconds: number;
  p99Millis: number;
}

interface Load extends Run {
  peakRss: number;
  arrayBytes: number;
  /** The part of `seconds` in which the file was opened and the array was made. */
  setUpSeconds: number;
  cards: string;
  lastRows: unknown[];
}

/** `work` gives the number of rows. */
async function timed(work: () => Promise<number>): Promise<Run> {
  let rows = 0;
  const before = process.cpuUsage();
  const { seconds, p99Millis } = await watchingTheLoop(0, async () => (rows = await work()));
  const { user, system } = process.cpuUsage(before);
  return { rows, seconds, cpuSeconds: (user + system) / 1e6, p99Millis };
}

/** Where the cards are in RAM, the array doesn't count in `peakRss`. */
async function measureLoad(
  load: typeof loadArrow,
  path: string,
  codec: Codec<unknown>,
): Promise<Load> {
  const start = performance.now();
  let rss = 0;
  let setUpSeconds = 0;
  const onProgress = (done: number): void => {
    rss = Math.max(rss, process.memoryUsage.rss());
    if (done === 0) setUpSeconds = (performance.now() - start) / 1e3;
  };
  let loaded: VirtualMultiArray<unknown> | undefined;
  const run = await timed(async () => (loaded = await load(path, { codec, onProgress })).length);
  using array = loaded as VirtualMultiArray<unknown>;
  const isInRam = array.cards.some((card) => card.kind !== 'gpu');
  const arrayBytes = array.byteLength;
  const count = Math.min(array.length, VERIFIED_ROWS);
  return {
    ...run,
    peakRss: isInRam ? rss - arrayBytes : rss,
    arrayBytes,
    setUpSeconds,
    cards: array.cards.map(describeCard).join(', '),
    lastRows: array.read(array.length - count, count).toArray(),
  };
}

/** Compares the last rows' numbers, text and nulls. Other types decode differently on the two sides. */
function verify({ rows, lastRows }: Load, decoded: Decoded): void {
  strictEqual(rows, decoded.rows);
  const { last } = decoded;
  if (!last) return;
  for (const { name, type } of last.schema.fields) {
    if (!/^(Int|Uint|Float(32|64)|Utf8$|Bool)/.test(String(type))) continue;
    for (let back = 1; back <= Math.min(lastRows.length, last.numRows); back++) {
      const row = lastRows.at(-back);
      const value = row instanceof Object ? (row as Record<string, unknown>)[name] : row;
      strictEqual(value, last.getChild(name)?.get(last.numRows - back), `The ${name} differs`);
    }
  }
}

function rateOf({ rows, seconds, cpuSeconds }: Run): string {
  const millions = (time: number): string => (rows / time / 1e6).toFixed(2);
  return `${millions(seconds)} M rows/s, ${millions(cpuSeconds)} M a CPU-second`;
}

async function main(paths: string[]): Promise<void> {
  if (paths.length === 0) throw new Error('Name one or more Arrow or Parquet files');
  const { loader, arrays } = await inspectFile(paths[0]);
  const [contents] = arrays;
  if (!('codec' in contents)) throw new Error(contents.refusal);
  const isParquet = loader === 'loadParquet';

  // The loads come first, since the libraries never give their memory back to this thread.
  const loads = [];
  for (const path of paths) {
    loads.push(await measureLoad(isParquet ? loadParquet : loadArrow, path, contents.codec));
  }
  for (const [n, path] of paths.entries()) {
    const load = loads[n];
    let decoded = new Decoded();
    const decode = isParquet ? decodeParquet : decodeArrow;
    const peer = await timed(async () => (decoded = await decode(path)).rows);
    verify(load, decoded);
    const lines = [
      ['File', `${path}: ${load.rows} rows, ${formatBytes(load.arrayBytes)} as an array`],
      ['Loaded to', `${load.cards}, with ${cpus()[0]?.model}`],
      [loader, rateOf(load)],
      ['The library alone', rateOf(peer)],
      ['Share of its rate', `${((100 * peer.seconds) / load.seconds).toFixed(0)}%`],
      ['Before the first row', `${load.setUpSeconds.toFixed(1)} of ${load.seconds.toFixed(1)} s`],
      ['Peak RSS', `${(load.peakRss / MiB).toFixed(0)} MiB`],
      ['Event-loop delay, p99', `${load.p99Millis.toFixed(1)} ms`],
    ];
    console.log(`${table(lines)}\n`);
  }
}

void main(process.argv.slice(2));
