import type { Infer } from '../../codec/codec';
import type { VirtualMultiArray } from '../../virtual-multi-array';
import { checkFormat } from '../formats';
import { InputFile } from '../input-file';
import type { Destination, Into } from '../into';
import { checkTensorOptions, chooseName, loadRows, type TensorOptions } from '../npy/decoder';
import { codecFor } from '../npy/dtype';
import type { Rows } from '../npy/rows';
import type { Contents } from '../options';
import { checkPath } from '../paths';
import { readTensors } from './header';

/** Appends the rows to a resizable array, or sets them in a table, and resolves to that. */
export function loadSafetensors<D extends Destination>(
  path: string | URL,
  options: Into<D, TensorOptions<Infer<D['codec']>>>,
): Promise<D>;
/**
 * Loads one tensor of a safetensors file. An element is one row, as in `loadNpy`, and bf16 loads as
 * f32.
 *
 * @example
 * const embeddings = await loadSafetensors('model.safetensors', { name: 'embeddings.weight' });
 */
export function loadSafetensors<T = unknown>(
  path: string | URL,
  options?: TensorOptions<T>,
): Promise<VirtualMultiArray<T>>;
export async function loadSafetensors<T>(
  path: string | URL,
  options?: TensorOptions<T>,
): Promise<Destination> {
  const pathName = checkPath(path);
  const given = checkTensorOptions(options);
  return InputFile.open(pathName, given.signal, async (file) => {
    await checkFormat(file, ['safetensors']);
    const tensors = await readTensors(file);
    const rows = tensors.get(chooseName([...tensors.keys()], given.name)) as () => Rows;
    return loadRows(rows(), given);
  });
}

/** Each tensor's contents, as a function that may refuse that one tensor. */
export async function arraysOfSafetensors(
  file: InputFile,
): Promise<Map<string, () => Promise<Contents>>> {
  const inspect = async (rows: () => Rows): Promise<Contents> => {
    const { length, dtype } = rows();
    return { rows: length, codec: codecFor(dtype) };
  };
  const tensors = [...(await readTensors(file))];
  return new Map(tensors.map(([name, rows]) => [name, () => inspect(rows)]));
}
