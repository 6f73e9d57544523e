// The entry `virtual-multi-array/arrow`.
export { fromArrow, loadArrow, type ArrowOptions } from './load';
export { saveArrow, toArrow } from './save';
