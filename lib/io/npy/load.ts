import { codedError } from '../../errors';
import type { Infer } from '../../codec/codec';
import type { VirtualMultiArray } from '../../virtual-multi-array';
import { checkFormat } from '../formats';
import { type Input, InputFile } from '../input-file';
import type { Destination, Into } from '../into';
import type { Contents } from '../options';
import { checkPath } from '../paths';
import { Archive } from '../zip/archive';
import { spill } from '../zip/spill';
import { checkTensorOptions, chooseName, loadRows, type TensorOptions } from './decoder';
import { codecFor } from './dtype';
import { readHeader } from './header';
import { rowsOf } from './rows';

const EXTENSION = '.npy';

/** Appends the rows to a resizable array, or sets them in a table, and resolves to that. */
export function loadNpy<D extends Destination>(
  path: string | URL,
  options: Into<D, TensorOptions<Infer<D['codec']>>>,
): Promise<D>;
/**
 * Loads a NumPy .npy file, or one array of an .npz. An element is one row: the shape (1000, 3) of
 * float32 gives 1,000 elements of `arrayOf(f32, 3)`.
 *
 * @example
 * const points = await loadNpy('points.npy', { codec: struct({ x: f32, y: f32 }) });
 * const vectors = await loadNpy('model.npz', { name: 'vectors' });
 */
export function loadNpy<T = unknown>(
  path: string | URL,
  options?: TensorOptions<T>,
): Promise<VirtualMultiArray<T>>;
export async function loadNpy<T>(
  path: string | URL,
  options?: TensorOptions<T>,
): Promise<Destination> {
  const pathName = checkPath(path);
  const given = checkTensorOptions(options);
  return InputFile.open(pathName, given.signal, async (file) => {
    if ((await checkFormat(file, ['npy', 'npz'])) !== 'npz') {
      if (given.name !== undefined) {
        const message = 'The option name is for an .npz: a .npy file has one array';
        throw codedError('ERR_VMA_INVALID_ARG', message);
      }
      return loadRows(rowsOf(file, await readHeader(file)), given);
    }
    const archive = await Archive.open(file, given.signal);
    using entry = await archive.read(chooseName(arraysIn(archive), given.name) + EXTENSION);
    const header = await readHeader(entry);
    const rows = rowsOf(entry, header);
    if (!header.fortranOrder || header.shape.length < 2) return await loadRows(rows, given);
    // Rows in Fortran order are read back and forth, which an entry doesn't allow.
    return await spill(entry, header.dataStart, given.signal, (data) =>
      loadRows(rowsOf(data, { ...header, dataStart: 0 }), given),
    );
  });
}

/** Each array's contents, as a function that may refuse that one array. */
export async function arraysOfNpz(file: InputFile): Promise<Map<string, () => Promise<Contents>>> {
  const archive = await Archive.open(file);
  const inspect = async (name: string): Promise<Contents> => {
    using entry = await archive.read(name + EXTENSION);
    return await contentsOfNpy(entry);
  };
  return new Map(arraysIn(archive).map((name) => [name, () => inspect(name)]));
}

export async function contentsOfNpy(input: Input): Promise<Contents> {
  const { length, dtype } = rowsOf(input, await readHeader(input));
  return { rows: length, codec: codecFor(dtype) };
}

function arraysIn(archive: Archive): string[] {
  const files = archive.names.filter((name) => name.endsWith(EXTENSION));
  return files.map((name) => name.slice(0, -EXTENSION.length));
}
