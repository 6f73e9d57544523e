// parquet-wasm takes as much memory as a page's header says that it needs, up to 2 GiB, before it
// finds out that the header lies. It has no setting for a limit, but WebAssembly has only 4 GiB of
// addresses. So all but the allowance is taken from it beforehand: untouched pages cost no RAM.
import type { Parquet } from './library';

const PAGE_BYTES = 2 ** 16;
const ALL_PAGES = 2 ** 16;
/** For the decoded batches, whose size the footer doesn't tell. */
const BASE_BYTES = 2 ** 29;
/** A row group may be held in both its forms, and in buffers that grow by doubling. */
const COPIES = 4;
/** The footer may lie too. It is believed up to this ratio of compression. */
const MAX_RATIO = 2 ** 10;

export function capMemory(
  memory: { buffer: ArrayBufferLike; grow(pages: number): number },
  groups: readonly Parquet.RowGroupMetaData[],
  fileBytes: number,
): void {
  // Windows counts even untouched pages against the page file.
  if (process.platform === 'win32') return;
  const largest = groups.reduce((most, group) => Math.max(most, bytesOf(group)), 0);
  const allowance = BASE_BYTES + COPIES * Math.min(largest, fileBytes * MAX_RATIO);
  const spare = ALL_PAGES - Math.ceil((memory.buffer.byteLength + allowance) / PAGE_BYTES);
  try {
    if (spare > 0) memory.grow(spare);
  } catch (error) {
    // A system that refuses these pages has a limit of its own.
    if (!(error instanceof RangeError)) throw error;
  }
}

function bytesOf(group: Parquet.RowGroupMetaData): number {
  let bytes = 0;
  for (let index = 0; index < group.numColumns(); index++) {
    using chunk = group.column(index);
    bytes += Math.max(chunk.uncompressedSize(), chunk.compressedSize());
  }
  return bytes;
}
