// OpenCL's constants, without the prefix CL_.

export const DEVICE_TYPE_CPU = 1 << 1;
export const DEVICE_TYPE_GPU = 1 << 2;
export const DEVICE_TYPE_ACCELERATOR = 1 << 3;
export const DEVICE_TYPE_ALL = 0xffffffff;

export const MEM_READ_WRITE = 1 << 0;
export const MEM_WRITE_ONLY = 1 << 1;
export const MEM_READ_ONLY = 1 << 2;

export const PLATFORM_PROFILE = 0x0900;
export const PLATFORM_VERSION = 0x0901;
export const PLATFORM_NAME = 0x0902;
export const PLATFORM_VENDOR = 0x0903;
export const PLATFORM_EXTENSIONS = 0x0904;

export const DEVICE_TYPE = 0x1000;
export const DEVICE_VENDOR_ID = 0x1001;
export const DEVICE_MAX_COMPUTE_UNITS = 0x1002;
export const DEVICE_MAX_WORK_GROUP_SIZE = 0x1004;
export const DEVICE_MAX_CLOCK_FREQUENCY = 0x100c;
export const DEVICE_MAX_MEM_ALLOC_SIZE = 0x1010;
export const DEVICE_GLOBAL_MEM_SIZE = 0x101f;
export const DEVICE_LOCAL_MEM_SIZE = 0x1023;
export const DEVICE_NAME = 0x102b;
export const DEVICE_VENDOR = 0x102c;
export const DRIVER_VERSION = 0x102d;
export const DEVICE_VERSION = 0x102f;
export const DEVICE_EXTENSIONS = 0x1030;
