// The system's OpenCL library, through ffi-napi.
import { codedError } from '../errors';
import { loadAddon } from '../native';
import { requirePeer } from '../peers';

/** The parts of ffi-napi and ref-napi that this binding uses. */
interface Ffi {
  Library(name: string, functions: object): Functions;
}

interface Ref {
  readonly sizeof: { pointer: number };
  readPointer(memory: Buffer, offset: number, length: number): Buffer;
  writePointer(memory: Buffer, offset: number, pointer: Buffer): void;
}

const [P, INT, UINT, FLAGS, SIZE] = ['pointer', 'int32', 'uint32', 'uint64', 'size_t'];
const COPY = [INT, [P, P, UINT, SIZE, SIZE, P, UINT, P, P]];

const SIGNATURES = {
  clGetPlatformIDs: [INT, [UINT, P, P]],
  clGetPlatformInfo: [INT, [P, UINT, SIZE, P, P]],
  clGetDeviceIDs: [INT, [P, FLAGS, UINT, P, P]],
  clGetDeviceInfo: [INT, [P, UINT, SIZE, P, P]],
  clCreateContext: [P, [P, UINT, P, P, P, P]],
  clCreateCommandQueue: [P, [P, P, FLAGS, P]],
  clCreateBuffer: [P, [P, FLAGS, SIZE, P, P]],
  clEnqueueReadBuffer: COPY,
  clEnqueueWriteBuffer: COPY,
  clFinish: [INT, [P]],
  clReleaseMemObject: [INT, [P]],
  clReleaseCommandQueue: [INT, [P]],
  clReleaseContext: [INT, [P]],
};

export type FunctionName = keyof typeof SIGNATURES;
type Functions = Record<FunctionName, (...args: unknown[]) => unknown>;

const LIBRARY_NAMES: Partial<Record<NodeJS.Platform, string>> = {
  darwin: '/System/Library/Frameworks/OpenCL.framework/OpenCL',
  win32: 'OpenCL',
};

let functions: Functions | undefined;

export function ref(): Ref {
  return requirePeer<Ref>('@2060.io/ref-napi', 'opencl', () => require('@2060.io/ref-napi'));
}

export function invoke(name: FunctionName, ...args: unknown[]): unknown {
  return (functions ??= open())[name](...args);
}

export function check(name: FunctionName, status: unknown): void {
  if (status === 0) return;
  const error = codedError('ERR_VMA_DEVICE', `${name} failed with status ${status}`);
  throw Object.assign(error, { status });
}

function open(): Functions {
  const ffi = requirePeer<Ffi>('@2060.io/ffi-napi', 'opencl', () => require('@2060.io/ffi-napi'));
  // Some drivers replace Node's signal handlers as they start. The addon puts those back, so it
  // starts the drivers first.
  loadAddon().listCards();
  try {
    return ffi.Library(LIBRARY_NAMES[process.platform] ?? 'libOpenCL.so.1', SIGNATURES);
  } catch (cause) {
    const message = 'No OpenCL library is installed. Run `vma doctor` to see what is missing.';
    throw codedError('ERR_VMA_NO_DEVICE', message, { cause });
  }
}
