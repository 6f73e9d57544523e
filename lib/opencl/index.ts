// The entry `virtual-multi-array/opencl`: a thin binding through FFI, apart from the array's engine.
import '../bundle-check';
import '../dispose-symbols';

export * from './calls';
export * from './constants';
export type { CommandQueue, Context, Device, MemObject, Platform } from './handles';
export { fromRefStruct, type RefStructType } from './ref-struct';
