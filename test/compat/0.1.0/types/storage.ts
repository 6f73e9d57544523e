// Every declaration of the codecs, the cards and the array as storage, with every option.
import * as vma from 'virtual-multi-array';
import { typeOf } from './expect';

const Point = vma.struct({ x: vma.f32, id: vma.u64 }, { packed: true });
type Point = { x: number; id: bigint };
declare const point: Point;
declare const signal: AbortSignal;

export function codecs(): void {
  Point satisfies vma.Struct<Point>;
  [Point.size, Point.alignment, Point.offsetOf('id')] satisfies number[];
  Point.encode(new DataView(new ArrayBuffer(12)), 0, point);
  typeOf(Point.decode(new DataView(new ArrayBuffer(12)), 0)).is<Point>();
  ({ size: 1, alignment: 1, decode: () => 'a', encode() {} }) satisfies vma.Codec<string>;

  vma.i8 satisfies vma.Scalar<number, Int8Array>;
  vma.u8 satisfies vma.Scalar<number, Uint8Array>;
  vma.i16 satisfies vma.Scalar<number, Int16Array>;
  vma.u16 satisfies vma.Scalar<number, Uint16Array>;
  vma.i32 satisfies vma.Scalar<number, Int32Array>;
  vma.u32 satisfies vma.Scalar<number, Uint32Array>;
  vma.i64 satisfies vma.Scalar<bigint, BigInt64Array>;
  vma.u64 satisfies vma.Scalar<bigint, BigUint64Array>;
  vma.f16 satisfies vma.Scalar<number, Float32Array>;
  vma.f32 satisfies vma.Scalar<number, Float32Array>;
  vma.f64 satisfies vma.Scalar<number, Float64Array>;
  vma.bool satisfies vma.Codec<boolean>;
  vma.utf8(1) satisfies vma.Codec<string>;
  new vma.u32.TypedArray(1) satisfies Uint32Array;

  const records = new vma.Records(Point, new Uint8Array(24));
  records.codec satisfies vma.Codec<Point>;
  records.bytes satisfies Uint8Array;
  typeOf(records.length).is<number>();
  typeOf(records.subarray(0, 1).subarray(0)).is<vma.Records<Point>>();
  typeOf(vma.Records.from(Point, new Set([point]))).is<vma.Records<Point>>();
}

export function cards(): void {
  const depot = new vma.GraphicsCardSupplyDepot();
  const [card]: vma.Card[] = [...depot.list(), ...depot.requestGpus({ fallback: false })];
  [card.id, card.name, card.vendor] satisfies string[];
  [card.memoryBytes, depot.freeBytes(card)] satisfies number[];
  ['gpu', 'cpu', 'host'] satisfies vma.Card['kind'][];

  const links = new vma.PcieBandwidthBenchmarker({ cards: [card], megabytesPerCard: 1 });
  const [link] = links.measure();
  link.card satisfies vma.Card;
  [link.readBytesPerSecond, link.writeBytesPerSecond, link.latencyMicros] satisfies number[];
  typeOf(vma.primeChannelCounts(links.bestBandwidth(2))).is<number[]>();
}

declare const someCards: readonly vma.Card[];
export const options: vma.ArrayOptions[] = [
  {},
  { cards: someCards, memMult: [1, 2] as const, pageSize: 1, cacheBytes: 1, shared: true },
  { memMult: 'vram', activePages: 1 },
  { memMult: 'bandwidth' },
];
const range: vma.Range = { start: 0, count: 1 };
const cancel: vma.Cancel = { signal };
const modes: vma.MapOptions[] = [{}, { mode: 'read' }, { mode: 'readwrite' }, { mode: 'overwrite' }];
const indices: vma.Indices[] = [
  [0] as const,
  new Int32Array(1),
  new Uint32Array(1),
  new Float64Array(1),
  new BigInt64Array(1),
  new BigUint64Array(1),
];

export function syncCalls(): void {
  using array = new vma.VirtualMultiArray(Point, 1, options[0]);
  using into = array.allocate(1);
  typeOf(vma.VirtualMultiArray.from(Point, into, options[0])).is<vma.VirtualMultiArray<Point>>();
  array.codec satisfies vma.Codec<Point>;
  array.cards satisfies readonly vma.Card[];
  [array.length, array.byteLength, array.pageSize, ...array.memMult] satisfies number[];

  array.set(0, point);
  array.setUncached(0, point);
  array.field('id').set(0, 1n);
  array.write(0, [point]);
  array.setMany(indices[0], into);
  array.fill(point);
  array.fill(point, range);
  typeOf([...array]).is<Point[]>();
  typeOf(array.getUncached(0)).is<Point>();
  typeOf(array.update(0, (old) => ({ ...old, x: old.x + 1 }))).is<Point>();
  typeOf(array.read(0, 1, into)).is<vma.Records<Point>>();
  typeOf(array.getMany(indices[0], into)).is<vma.Records<Point>>();
  typeOf(array.mappedReadWrite(0, 1, (view) => view.get(0), modes[0])).is<Point>();

  array.prefetch(0);
  array.prefetch(0, 1);
  array.flush();
  array.locate(0) satisfies { card: number; channel: number; page: number };
  array.share() satisfies vma.SharedHandle<Point>;
  const stats: vma.Stats = array.stats();
  [stats.hits, stats.misses, stats.hitRatio, stats.evictions] satisfies number[];
  [stats.bytesToCards, stats.bytesFromCards, stats.cacheBytes] satisfies number[];
  stats.cards satisfies { name: string; residentBytes: number; bytesTo: number; bytesFrom: number }[];
  array.close();
}

export async function asyncCalls(into: vma.Records<Point>): Promise<void> {
  await using array = new vma.VirtualMultiArray(Point, 1);
  typeOf(array.getAsync(0)).is<Promise<Point>>();
  typeOf(array.setAsync(0, point)).is<Promise<void>>();
  typeOf(array.updateAsync(0, (old) => old)).is<Promise<Point>>();
  typeOf(array.readAsync(0, 1, into)).is<Promise<vma.Records<Point>>>();
  typeOf(array.writeAsync(0, into)).is<Promise<void>>();
  typeOf(array.getManyAsync(indices[0], into)).is<Promise<vma.Records<Point>>>();
  typeOf(array.setManyAsync(indices[0], [point])).is<Promise<void>>();
  typeOf(array.mappedReadWriteAsync(0, 1, (view) => view.length, modes[0])).is<Promise<number>>();
  for await (const chunk of array.chunks({ ...range, ...cancel, ...modes[0], chunkSize: 1 })) {
    chunk satisfies { start: number; records: vma.Records<Point> };
  }
  typeOf(array.closeAsync()).is<Promise<void>>();
}

export const codes: vma.ErrorCode[] = [
  'ERR_VMA_INVALID_ARG',
  'ERR_VMA_OUT_OF_RANGE',
  'ERR_VMA_CLOSED',
  'ERR_VMA_BUSY',
  'ERR_VMA_NO_DEVICE',
  'ERR_VMA_OUT_OF_MEMORY',
  'ERR_VMA_DEVICE',
  'ERR_VMA_KERNEL_BUILD',
  'ERR_VMA_UNSUPPORTED',
  'ERR_VMA_FILE_FORMAT',
];
