// Every declaration of the OpenCL entry.
import type { Codec } from 'virtual-multi-array';
import * as cl from 'virtual-multi-array/opencl';
import { typeOf } from './expect';

const [platform]: cl.Platform[] = cl.getPlatformIDs();
const [device]: cl.Device[] = cl.getDeviceIDs(platform);
for (const type of [cl.DEVICE_TYPE_CPU, cl.DEVICE_TYPE_GPU, cl.DEVICE_TYPE_ACCELERATOR, cl.DEVICE_TYPE_ALL]) {
  cl.getDeviceIDs(platform, type);
}

for (const name of [
  cl.PLATFORM_PROFILE, cl.PLATFORM_VERSION, cl.PLATFORM_NAME, cl.PLATFORM_VENDOR, cl.PLATFORM_EXTENSIONS,
] as const) {
  typeOf(cl.getPlatformInfo(platform, name)).is<string>();
}
for (const name of [
  cl.DEVICE_NAME, cl.DEVICE_VENDOR, cl.DRIVER_VERSION, cl.DEVICE_VERSION, cl.DEVICE_EXTENSIONS,
] as const) {
  typeOf(cl.getDeviceInfo(device, name)).is<string>();
}
for (const name of [
  cl.DEVICE_TYPE, cl.DEVICE_VENDOR_ID, cl.DEVICE_MAX_COMPUTE_UNITS, cl.DEVICE_MAX_WORK_GROUP_SIZE,
  cl.DEVICE_MAX_CLOCK_FREQUENCY, cl.DEVICE_MAX_MEM_ALLOC_SIZE, cl.DEVICE_GLOBAL_MEM_SIZE, cl.DEVICE_LOCAL_MEM_SIZE,
] as const) {
  typeOf(cl.getDeviceInfo(device, name)).is<number>();
}

const context: cl.Context = cl.createContext([device]);
const queue: cl.CommandQueue = cl.createCommandQueue(context, device);
const buffer: cl.MemObject = cl.createBuffer(context, cl.MEM_READ_WRITE | cl.MEM_READ_ONLY | cl.MEM_WRITE_ONLY, 8);
cl.enqueueWriteBuffer(queue, buffer, 0, new Uint8Array(8));
cl.enqueueReadBuffer(queue, buffer, 0, new DataView(new ArrayBuffer(8)));
cl.finish(queue);
cl.releaseMemObject(buffer);
cl.releaseCommandQueue(queue);
cl.releaseContext(context);

const type: cl.RefStructType = {
  size: 4,
  indirection: 1,
  fields: { x: { offset: 0, type: { size: 4, indirection: 1, name: 'float' } } },
};
typeOf(cl.fromRefStruct(type)).is<Codec<Record<string, unknown>>>();
typeOf(cl.fromRefStruct<{ x: number }>(type)).is<Codec<{ x: number }>>();
