/// <reference lib="esnext.disposable" preserve="true" />
/// <reference types="node" preserve="true" />
import './bundle-check';
import './dispose-symbols';

export type { ErrorCode } from './errors';
export type { ArrayOptions, Cancel, Range } from './array/options';
export type { Indices } from './array/transfer/indices';
export type { SharedHandle } from './array/sharing';
export type { Stats } from './array/stats';
export type { MapOptions } from './array/transfer/view';
export { cellOffsets, VirtualMultiArray } from './virtual-multi-array';
export { type OverAllRows, VirtualTable } from './virtual-table';
export type { TableOptions } from './table/options';
export type { Keyed } from './table/queries';
export type { SharedTableHandle } from './table/sharing';
export type { TableChunkOptions } from './table/snapshot';
export type { TableStats } from './table/stats';
export type { Found } from './table/transfers';
export type { Card } from './cards/card';
export { GraphicsCardSupplyDepot } from './cards/depot';
export { PcieBandwidthBenchmarker } from './cards/bandwidth';
export { arrayOf, bytes } from './codec/array-of';
export type { Codec, Infer, Scalar } from './codec/codec';
export { describeCodec } from './codec/describe/describe';
export { enumOf } from './codec/derived/enum-of';
export { nullable } from './codec/derived/nullable';
export type { At, Field, Path } from './codec/path';
export { Records } from './codec/records';
export { bool, f16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64 } from './codec/scalars';
export type { Source } from './codec/source';
export { struct, type Struct } from './codec/struct/struct';
export { utf8 } from './codec/utf8';
export { primeChannelCounts } from './tuning/prime';
export type { Destination, Into } from './io/into';
export type { TensorOptions } from './io/npy/decoder';
export { loadNpy } from './io/npy/load';
export { saveNpy } from './io/npy/save';
export type { ImportOptions, Progress } from './io/options';
export { loadSafetensors } from './io/safetensors/load';
export { createReadStream, createWriteStream } from './io/streams';
export { profile } from './profiler/profile';
export { tune } from './tuning/tune';
export type { Aggregate } from './job/query';
export type { Condition, Ranked, Where } from './job/conditions/types';
export type { NearestOptions } from './ops/nearest/nearest';
export type { Page, SelectOptions } from './ops/select/select';
export type {
  Aggregation,
  Bucket,
  Group,
  GroupColumn,
  GroupKey,
  GroupOptions,
} from './ops/group-by/types';
