const ref = require('@2060.io/ref-napi');
const StructType = require('ref-struct-di')(ref);
const { coded } = require('../support/helpers');
const { realCards, vma } = require('../support/rig');
const { onOneOpenClCard } = require('../support/setups');
const cl = require('../../dist/opencl');

onOneOpenClCard('the FFI binding', ([card]) => {
  const allDevices = () => cl.getPlatformIDs().flatMap((platform) => cl.getDeviceIDs(platform));

  test('sees the same devices as the depot', () => {
    const seen = allDevices().map((device) => ({
      name: cl.getDeviceInfo(device, cl.DEVICE_NAME),
      memoryBytes: cl.getDeviceInfo(device, cl.DEVICE_GLOBAL_MEM_SIZE),
      kind: cl.getDeviceInfo(device, cl.DEVICE_TYPE) & cl.DEVICE_TYPE_GPU ? 'gpu' : 'cpu',
    }));
    seen.sort((a, b) => b.kind.localeCompare(a.kind));
    expect([...realCards('gpu'), ...realCards('cpu')]).toMatchObject(seen);
    expect(cl.getPlatformInfo(cl.getPlatformIDs()[0], cl.PLATFORM_VERSION)).toMatch(/^OpenCL \d/);
  });

  test('writes and reads a buffer, and refuses stale or wrong handles', () => {
    const device = allDevices().find((it) => cl.getDeviceInfo(it, cl.DEVICE_NAME) === card.name);
    const context = cl.createContext([device]);
    const queue = cl.createCommandQueue(context, device);
    const buffer = cl.createBuffer(context, cl.MEM_READ_WRITE, 16);
    const target = new Float32Array(4);
    cl.enqueueWriteBuffer(queue, buffer, 0, Float32Array.of(1, 2, 3, 4));
    cl.enqueueReadBuffer(queue, buffer, 4, target.subarray(2));
    cl.finish(queue);
    expect([...target]).toEqual([0, 0, 2, 3]);

    const read =
      (...args) =>
      () =>
        cl.enqueueReadBuffer(...args, target);
    expect(read(queue, buffer, 4)).toThrow(expect.objectContaining({ status: -30 }));
    expect(read(buffer, queue, 0)).toThrow(coded('INVALID_ARG', /queue/));
    expect(read({ kind: 'queue' }, buffer, 0)).toThrow(coded('INVALID_ARG', /queue/));
    cl.releaseMemObject(buffer);
    expect(read(queue, buffer, 0)).toThrow(coded('CLOSED'));
    expect(() => cl.releaseMemObject(buffer)).toThrow(coded('CLOSED'));
    cl.releaseCommandQueue(queue);
    cl.releaseContext(context);
  });
});

describe('fromRefStruct', () => {
  test.each([false, true])('reads the bytes that ref-struct wrote (packed: %s)', (packed) => {
    const Inner = StructType({ on: 'bool', count: 'long' });
    const fields = { tag: 'uchar', mass: 'double', inner: Inner, x: 'float', small: 'int16' };
    const Type = StructType(fields, { packed });
    const value = new Type({ tag: 200, mass: 0.1, x: 1.5, small: -3 });
    Object.assign(value.inner, { on: true, count: -9 });

    const codec = cl.fromRefStruct(Type);
    expect([codec.size, codec.offsetOf('x')]).toEqual([Type.size, Type.fields.x.offset]);
    expect(new vma.Records(codec, value.ref()).get(0)).toEqual({
      tag: 200,
      mass: 0.1,
      inner: { on: true, count: -9n },
      x: 1.5,
      small: -3,
    });
  });

  test('refuses pointers by name', () => {
    for (const type of ['pointer', 'string']) {
      const Type = StructType({ inner: StructType({ next: type }) });
      expect(() => cl.fromRefStruct(Type)).toThrow(coded('UNSUPPORTED', /'inner\.next'/));
    }
    expect(() => cl.fromRefStruct('int')).toThrow(coded('INVALID_ARG', /type/));
  });
});
