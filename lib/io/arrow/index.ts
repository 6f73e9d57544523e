// The entry `virtual-multi-array/arrow`.
import '../../dispose-symbols';

export { fromArrow, loadArrow, type ArrowOptions } from './load';
export { saveArrow, toArrow } from './save';
