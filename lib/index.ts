export type { ErrorCode } from './errors';
export { arrayOf, bytes } from './codec/array-of';
export type { Codec, Infer, Scalar } from './codec/codec';
export type { At, Field, Path } from './codec/path';
export { Records } from './codec/records';
export { bool, f16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64 } from './codec/scalars';
export type { Source } from './codec/source';
export { struct, type Struct } from './codec/struct';
export { utf8 } from './codec/utf8';
