// The entry `virtual-multi-array/parquet`.
import '../../bundle-check';
import '../../dispose-symbols';
import './peers';

export type { ArrowOptions } from '../arrow/options';
export type { NullAs } from '../arrow/read/nulls';
export { loadParquet } from './load';
export { type ParquetCompression, saveParquet } from './save';
