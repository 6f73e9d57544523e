// Turns a compressed message into a plain one. apache-arrow could do that only through a registry
// that the whole program shares, on the event loop, and without a limit on the size.
import { roundUp } from '../../../util/round-up';
import { malformed, unsupported } from '../../refusals';
import type { Piece, Plan } from './decompress-thread';
import type { Table } from './flatbuffer';
import { BATCH, batchOf, HEADER_TYPE, MESSAGE, type Message, PAIR_BYTES } from './metadata';
import type { ColumnShare } from './schema';

const COMPRESSION = { codec: 0 };
/** By their numbers in the file. No data shrinks by more than `maxRatio`. */
const METHODS = [
  { name: 'lz4', maxRatio: 2 ** 8 },
  { name: 'zstd', maxRatio: 2 ** 15 },
] as const;
/** Each buffer begins with its plain size, or with STORED if it is not compressed. */
const SIZE_BYTES = 8;
const STORED = -1;
/** A buffer must fit in the decompressor's memory in both its forms. */
const MAX_PIECE_BYTES = 1.75 * 2 ** 30;

/** The columns of the schema, and the names of those that are needed. */
export interface Selection {
  readonly columns: readonly ColumnShare[];
  readonly names: ReadonlySet<string>;
}

/**
 * How to make the plain body, in which unneeded columns are empty. It changes the metadata to match.
 * Undefined where the body is plain already.
 */
export function planDecompression(
  message: Message,
  body: Buffer,
  selection: Selection,
): (Plan & { size: number }) | undefined {
  const batch = batchOf(message);
  const codec = batch.table(BATCH.compression)?.integer(COMPRESSION.codec, 1);
  if (codec === undefined) return undefined;
  const method = METHODS[codec];
  if (!method) throw unsupported('it is compressed with an unknown method: use LZ4 or ZSTD');

  const skipped = message.type === HEADER_TYPE.batch ? skippedBuffers(batch, selection) : [];
  const lengths = batch.words(BATCH.buffers, PAIR_BYTES, 1);
  let end = 0;
  const pieces = batch.words(BATCH.buffers, PAIR_BYTES).map((offset, i): Piece => {
    const piece = pieceAt(body, offset, skipped[i] ? 0 : lengths[i], method.maxRatio);
    const target = end;
    end = roundUp(end + piece.size, 8);
    return { ...piece, target };
  });

  const column = (key: 'target' | 'size'): number[] => pieces.map((piece) => piece[key]);
  batch.setWords(BATCH.buffers, PAIR_BYTES, 0, column('target'));
  batch.setWords(BATCH.buffers, PAIR_BYTES, 1, column('size'));
  batch.remove(BATCH.compression);
  message.table.setInteger(MESSAGE.bodyLength, end);
  return { method: method.name, pieces, size: end };
}

function skippedBuffers(batch: Table, { columns, names }: Selection): boolean[] {
  const variadicCounts = batch.words(BATCH.variadicCounts, 8);
  const skipped = batch.list(BATCH.buffers, PAIR_BYTES).map(() => false);
  let first = 0;
  for (const { name, buffers, views } of columns) {
    const count = variadicCounts.splice(0, views).reduce((sum, more) => sum + more, buffers);
    skipped.fill(!names.has(name), first, first + count);
    first += count;
  }
  if (first !== skipped.length) throw malformed("a batch's buffers don't agree with the schema");
  return skipped;
}

function pieceAt(
  body: Buffer,
  offset: number,
  length: number,
  maxRatio: number,
): Omit<Piece, 'target'> {
  if (length === 0) return { start: 0, length: 0, size: 0, isStored: true };
  if (offset < 0 || length < SIZE_BYTES || offset + length > body.length) {
    throw malformed('a compressed buffer lies outside its batch');
  }
  const packed = { start: offset + SIZE_BYTES, length: length - SIZE_BYTES };
  const size = Number(body.readBigInt64LE(offset));
  if (size === STORED) return { ...packed, size: packed.length, isStored: true };
  if (size < 0 || size > packed.length * maxRatio) {
    throw malformed(`a compressed buffer of ${packed.length} bytes says that it holds ${size}`);
  }
  if (size + packed.length > MAX_PIECE_BYTES) {
    throw unsupported(`a compressed buffer holds ${size} bytes: save it in smaller batches`);
  }
  return { ...packed, size, isStored: false };
}
