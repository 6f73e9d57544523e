// Every declaration of files and streams, the Arrow entry's too, with every option.
import type { Readable, Writable } from 'node:stream';
import * as vma from 'virtual-multi-array';
import { type ArrowOptions, fromArrow, loadArrow, saveArrow, toArrow } from 'virtual-multi-array/arrow';
import { typeOf } from './expect';

type Words = vma.VirtualMultiArray<number>;
declare const words: Words;
declare const signal: AbortSignal;
declare const url: URL;

const progress: vma.Progress = { signal, onProgress: (done, total) => void (done / total) };

export async function numpy(): Promise<void> {
  typeOf(vma.saveNpy(words, 'a.npy')).is<Promise<void>>();
  await vma.saveNpy(words, url, { ...progress, start: 0, count: 1 });
  typeOf(await vma.loadNpy('a.npy')).is<vma.VirtualMultiArray<unknown>>();
  typeOf(await vma.loadNpy(url, { ...progress, codec: vma.u32, length: 1, pageSize: 1 })).is<Words>();
}

export async function arrow(): Promise<void> {
  const options: ArrowOptions<number> = { ...progress, codec: vma.u32, length: 1, pageSize: 1 };
  typeOf(saveArrow(words, 'a.arrow', { format: 'file' })).is<Promise<void>>();
  await saveArrow(words, url, { ...progress, start: 0, count: 1, format: 'stream' });
  typeOf(await loadArrow(url, options)).is<Words>();
  typeOf(await loadArrow('a.arrow')).is<vma.VirtualMultiArray<unknown>>();
  await loadArrow('a.arrow', { columns: ['a'] as const, nullAs: { 'pos.x': NaN, id: 0n } });
  await loadArrow('a.arrow', { nullAs: 0 });

  const table = toArrow(words.read(0, 1));
  typeOf(table.numRows).is<number>();
  typeOf(await fromArrow(table, options)).is<Words>();
}

vma.createReadStream(words, { start: 0, count: 1 }) satisfies Readable;
vma.createWriteStream(words, { start: 0, count: 1 }) satisfies Writable;
