// Prints, as JSON, the names of the OpenCL devices that can't compute in double. It asks the
// drivers, so that a mistake in the library's own idea of a device skips no test.
const cl = require('virtual-multi-array/opencl');

const names = cl
  .getPlatformIDs()
  .flatMap((platform) => cl.getDeviceIDs(platform))
  .filter((device) => !cl.getDeviceInfo(device, cl.DEVICE_EXTENSIONS).includes('cl_khr_fp64'))
  .map((device) => cl.getDeviceInfo(device, cl.DEVICE_NAME));
console.log(JSON.stringify(names));
