// OpenCL's functions, without the prefix cl. A failure throws ERR_VMA_DEVICE, with its `status`.
import { checkInteger } from '../checks';
import { bytesOf } from '../codec/memory';
import { invalidArgument } from '../errors';
import * as cl from './constants';
import type { CommandQueue, Context, Device, MemObject, Platform } from './handles';
import { handleFor, pointerOf, retire } from './handles';
import { check, type FunctionName, invoke, ref } from './library';

const DEVICE_NOT_FOUND = -1;
const PLATFORM_NOT_FOUND = -1001;
const BLOCKING = 1;

const DEVICE_TEXTS = [
  cl.DEVICE_NAME,
  cl.DEVICE_VENDOR,
  cl.DRIVER_VERSION,
  cl.DEVICE_VERSION,
  cl.DEVICE_EXTENSIONS,
] as const;
const DEVICE_NUMBERS = [
  cl.DEVICE_TYPE,
  cl.DEVICE_VENDOR_ID,
  cl.DEVICE_MAX_COMPUTE_UNITS,
  cl.DEVICE_MAX_WORK_GROUP_SIZE,
  cl.DEVICE_MAX_CLOCK_FREQUENCY,
  cl.DEVICE_MAX_MEM_ALLOC_SIZE,
  cl.DEVICE_GLOBAL_MEM_SIZE,
  cl.DEVICE_LOCAL_MEM_SIZE,
] as const;

export function getPlatformIDs(): Platform[] {
  return listPointers('clGetPlatformIDs').map((pointer) => handleFor('platform', pointer));
}

export function getPlatformInfo(platform: Platform, name: number): string {
  checkInteger('name', name, cl.PLATFORM_PROFILE, cl.PLATFORM_EXTENSIONS);
  return textOf(query('clGetPlatformInfo', pointerOf('platform', platform), name));
}

export function getDeviceIDs(platform: Platform, type: number = cl.DEVICE_TYPE_ALL): Device[] {
  checkInteger('type', type, 1, cl.DEVICE_TYPE_ALL);
  const pointers = listPointers('clGetDeviceIDs', pointerOf('platform', platform), type);
  return pointers.map((pointer) => handleFor('device', pointer));
}

export function getDeviceInfo(device: Device, name: (typeof DEVICE_TEXTS)[number]): string;
export function getDeviceInfo(device: Device, name: (typeof DEVICE_NUMBERS)[number]): number;
export function getDeviceInfo(device: Device, name: number): string | number {
  const isAmong = (names: readonly number[]): boolean => names.includes(name);
  if (!isAmong(DEVICE_TEXTS) && !isAmong(DEVICE_NUMBERS)) {
    throw invalidArgument('name', "one of this module's DEVICE_ constants", name);
  }
  const value = query('clGetDeviceInfo', pointerOf('device', device), name);
  if (isAmong(DEVICE_TEXTS)) return textOf(value);
  return value.length === 8 ? Number(value.readBigUInt64LE()) : value.readUInt32LE();
}

/** All the devices must belong to one platform. */
export function createContext(devices: readonly Device[]): Context {
  if (!Array.isArray(devices) || devices.length === 0) {
    throw invalidArgument('devices', 'a list of at least one device', devices);
  }
  const width = ref().sizeof.pointer;
  const pointers = Array.from(devices, (device) => pointerOf('device', device));
  const list = Buffer.alloc(pointers.length * width);
  pointers.forEach((pointer, i) => ref().writePointer(list, i * width, pointer));
  return handleFor('context', create('clCreateContext', null, pointers.length, list, null, null));
}

export function createCommandQueue(context: Context, device: Device): CommandQueue {
  const owners = [pointerOf('context', context), pointerOf('device', device)];
  return handleFor('queue', create('clCreateCommandQueue', ...owners, 0));
}

export function createBuffer(context: Context, flags: number, size: number): MemObject {
  const owner = pointerOf('context', context);
  checkInteger('flags', flags, 0, cl.MEM_READ_ONLY);
  checkInteger('size', size, 1, Number.MAX_SAFE_INTEGER);
  return handleFor('buffer', create('clCreateBuffer', owner, flags, size, null));
}

/** Fills `target` from byte `offset` of the buffer on. It blocks until the copy is done. */
export function enqueueReadBuffer(
  queue: CommandQueue,
  buffer: MemObject,
  offset: number,
  target: ArrayBufferView,
): void {
  copy('clEnqueueReadBuffer', queue, buffer, offset, target);
}

/** Writes to the buffer from byte `offset` on, and blocks until the bytes have been taken. */
export function enqueueWriteBuffer(
  queue: CommandQueue,
  buffer: MemObject,
  offset: number,
  source: ArrayBufferView,
): void {
  copy('clEnqueueWriteBuffer', queue, buffer, offset, source);
}

export function finish(queue: CommandQueue): void {
  call('clFinish', pointerOf('queue', queue));
}

export function releaseMemObject(buffer: MemObject): void {
  call('clReleaseMemObject', retire('buffer', buffer));
}

export function releaseCommandQueue(queue: CommandQueue): void {
  call('clReleaseCommandQueue', retire('queue', queue));
}

export function releaseContext(context: Context): void {
  call('clReleaseContext', retire('context', context));
}

function call(name: FunctionName, ...args: unknown[]): void {
  check(name, invoke(name, ...args));
}

function create(name: FunctionName, ...args: unknown[]): Buffer {
  const status = Buffer.alloc(4);
  const pointer = invoke(name, ...args, status);
  check(name, status.readInt32LE());
  return pointer as Buffer;
}

function listPointers(name: FunctionName, ...args: unknown[]): Buffer[] {
  const found = Buffer.alloc(4);
  const status = invoke(name, ...args, 0, null, found);
  if (status === DEVICE_NOT_FOUND || status === PLATFORM_NOT_FOUND) return [];
  check(name, status);
  const [length, width] = [found.readUInt32LE(), ref().sizeof.pointer];
  const list = Buffer.alloc(length * width);
  if (length > 0) call(name, ...args, length, list, null);
  return Array.from({ length }, (_, i) => ref().readPointer(list, i * width, 0));
}

function query(name: FunctionName, object: Buffer, parameter: number): Buffer {
  const size = Buffer.alloc(8);
  call(name, object, parameter, 0, null, size);
  const value = Buffer.alloc(size.readUInt32LE());
  call(name, object, parameter, value.length, value, null);
  return value;
}

function textOf(value: Buffer): string {
  return value.toString().split('\0')[0].trimEnd();
}

function copy(
  name: FunctionName,
  queue: CommandQueue,
  buffer: MemObject,
  offset: number,
  memory: ArrayBufferView,
): void {
  if (!ArrayBuffer.isView(memory)) throw invalidArgument('memory', 'a typed array', memory);
  checkInteger('offset', offset, 0, Number.MAX_SAFE_INTEGER);
  const bytes = bytesOf('memory', memory);
  const objects = [pointerOf('queue', queue), pointerOf('buffer', buffer)];
  if (bytes.length === 0) return;
  const host = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  call(name, ...objects, BLOCKING, offset, host.length, host, 0, null, null);
}
