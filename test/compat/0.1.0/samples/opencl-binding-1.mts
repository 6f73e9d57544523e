import * as cl from 'virtual-multi-array/opencl';

const [device] = cl.getPlatformIDs().flatMap((platform) => cl.getDeviceIDs(platform));
const context = cl.createContext([device]);
const queue = cl.createCommandQueue(context, device);
const buffer = cl.createBuffer(context, cl.MEM_READ_WRITE, 8);

const back = new Float32Array(1);
cl.enqueueWriteBuffer(queue, buffer, 0, Float32Array.of(1, 2));
cl.enqueueReadBuffer(queue, buffer, 4, back);
console.log(back[0]); // 2

cl.releaseMemObject(buffer);
cl.releaseCommandQueue(queue);
cl.releaseContext(context);
