// Tells a file's format by its first bytes, so that a loader can say which other one to use.
import { viaDuckDb } from './duckdb-line';
import type { InputFile } from './input-file';
import { malformed } from './refusals';

export type Format = 'npy' | 'npz' | 'safetensors' | 'arrow' | 'parquet';
/** Formats that people have, and that no loader reads. */
type Foreign = 'csv' | 'json' | 'gzip' | 'feather1';

const SAMPLE_BYTES = 4096;

/* eslint-disable no-control-regex */
const SIGNATURES: readonly (readonly [Format | Foreign, RegExp])[] = [
  ['npy', /^\x93NUMPY/],
  ['npz', /^PK(\x03\x04|\x05\x06)/],
  ['arrow', /^(ARROW1|\xff{4})/],
  ['parquet', /^PAR1/],
  ['safetensors', /^[^]{4}\0{4}\{/],
  ['feather1', /^FEA1/],
  ['gzip', /^\x1f\x8b/],
  ['json', /^(\xef\xbb\xbf)?\s*[[{][^\0-\x08]*$/],
  ['csv', /^(?=[^]*[\n\r,;\t])[^\0-\x08]+$/],
];
/* eslint-enable no-control-regex */

const ADVICE: Readonly<Record<Format | Foreign, (path: string) => string>> = {
  npy: () => 'it is a NumPy file: use loadNpy',
  npz: () => "it is a zip archive: for NumPy's .npz, use loadNpy",
  safetensors: () => 'it is a safetensors file: use loadSafetensors',
  arrow: () => "it is Arrow IPC: use loadArrow from 'virtual-multi-array/arrow'",
  parquet: () => "it is a Parquet file: use loadParquet from 'virtual-multi-array/parquet'",
  feather1: () => 'it is Feather of version 1: save it again as version 2, for loadArrow',
  gzip: (path) => `it is compressed with gzip: unpack it. If it is CSV, ${viaDuckDb('csv', path)}`,
  csv: (path) => `it looks like CSV: ${viaDuckDb('csv', path)}`,
  json: (path) => `it looks like JSON: ${viaDuckDb('json', path)}`,
};

/**
 * The file's format, which is one of `accepted`, or undefined where the first bytes don't tell.
 * Any other is refused, with advice.
 */
export async function checkFormat<F extends Format>(
  file: InputFile,
  accepted: readonly F[],
): Promise<F | undefined> {
  const sample = await file.read('the header', 0, Math.min(file.size, SAMPLE_BYTES));
  const text = sample.toString('latin1');
  const [format] = SIGNATURES.find(([, signature]) => signature.test(text)) ?? [];
  if (format === undefined || accepted.includes(format as F)) return format as F | undefined;
  throw malformed(ADVICE[format](file.path));
}
