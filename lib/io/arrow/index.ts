// The entry `virtual-multi-array/arrow`.
import '../../bundle-check';
import '../../dispose-symbols';

export { fromArrow, loadArrow } from './load';
export type { ArrowOptions } from './options';
export type { NullAs } from './read/nulls';
export { saveArrow, toArrow } from './save';
