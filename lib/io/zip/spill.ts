import { randomUUID } from 'node:crypto';
import { open, unlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Input, InputFile } from '../input-file';
import { runsOf } from '../strided';

const COPY_BYTES = 4 * 2 ** 20;

/** Copies `input` from `start` on to a temporary file, which `use` can read in any order. */
export async function spill<R>(
  input: Input,
  start: number,
  signal: AbortSignal | undefined,
  use: (copy: Input) => Promise<R>,
): Promise<R> {
  const path = join(tmpdir(), `vma-${randomUUID()}.tmp`);
  const handle = await open(path, 'wx+', 0o600);
  try {
    await unlink(path); // It lasts while it is open, so even a killed process leaves nothing.
    const size = input.size - start;
    for (const [first, length] of runsOf(size, COPY_BYTES)) {
      await handle.appendFile(await input.read('the data', start + first, length));
    }
    return await use(new InputFile(path, handle, size, signal));
  } finally {
    await handle.close();
  }
}
