// What a load would make of a file of any format, without taking VRAM.
import { checkFormat } from './formats';
import { InputFile } from './input-file';
import { arraysOfNpz, contentsOfNpy } from './npy/load';
import type { Contents } from './options';
import { checkPath } from './paths';
import { isRefusal, malformed } from './refusals';
import { arraysOfSafetensors } from './safetensors/load';

export interface Inspection {
  readonly loader: string;
  /** Names are for the formats that hold several arrays. One of those may be refused alone. */
  readonly arrays: readonly ({ name?: string } & (Contents | { refusal: string }))[];
}

export function inspectFile(path: string): Promise<Inspection> {
  return InputFile.open(checkPath(path), undefined, async (file) => {
    switch (await checkFormat(file, ['npy', 'npz', 'safetensors', 'arrow', 'parquet'])) {
      case 'npy':
        return { loader: 'loadNpy', arrays: [await contentsOfNpy(file)] };
      case 'npz':
        return { loader: 'loadNpy', arrays: await each(await arraysOfNpz(file)) };
      case 'safetensors':
        return { loader: 'loadSafetensors', arrays: await each(await arraysOfSafetensors(file)) };
      // These two need optional packages.
      case 'arrow': {
        const { contentsOfArrow } = await import('./arrow/load.js');
        return { loader: 'loadArrow', arrays: [await contentsOfArrow(file)] };
      }
      case 'parquet': {
        await import('./parquet/peers.js');
        const { contentsOfParquet } = await import('./parquet/load.js');
        return { loader: 'loadParquet', arrays: [await contentsOfParquet(file)] };
      }
      default:
        throw malformed('it is none of .npy, .npz, safetensors, Arrow IPC and Parquet');
    }
  });
}

async function each(arrays: Map<string, () => Promise<Contents>>): Promise<Inspection['arrays']> {
  if (arrays.size === 0) throw malformed('it holds no arrays');
  const found = [];
  for (const [name, inspect] of arrays) {
    try {
      found.push({ name, ...(await inspect()) });
    } catch (error) {
      if (!isRefusal(error)) throw error;
      found.push({ name, refusal: error.message });
    }
  }
  return found;
}
