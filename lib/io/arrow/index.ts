// The entry `virtual-multi-array/arrow`.
import '../../bundle-check';
import '../../dispose-symbols';

export { fromArrow, loadArrow, type ArrowOptions } from './load';
export { saveArrow, toArrow } from './save';
