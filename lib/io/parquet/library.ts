// For the threads only: loading it compiles megabytes of WebAssembly.
import type * as Parquet from 'parquet-wasm/node' with { 'resolution-mode': 'import' };
import { requirePeer } from '../../peers';

export type { Parquet };

export function loadLibrary(): typeof Parquet {
  return requirePeer<typeof Parquet>('parquet-wasm', 'parquet', () => require('parquet-wasm'));
}
