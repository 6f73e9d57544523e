// Values as kernels take them. A struct that both sides know is defined once, in TypeScript, which
// also writes its declaration in OpenCL C.
import type { Codec, Infer } from '../codec/codec';
import { viewOf } from '../codec/memory';
import { f32, u32, u64 } from '../codec/scalars';
import { writerOf } from '../codec/store';
import { type Struct, struct } from '../codec/struct/struct';
import { roundUp } from '../util/round-up';
import type { ScalarField } from './fields';

export interface KernelStruct<T> {
  readonly name: string;
  readonly codec: Struct<T>;
  /** The typedef. A program needs those of its members' types before it. */
  readonly declaration: string;
  /** The bytes of a value, as a kernel's argument or to upload. */
  pack(value: T): Uint8Array;
}

type Member = typeof u32 | typeof u64 | { name: string; codec: Codec<unknown> };
type ValueOf<M> = M extends KernelStruct<infer T> ? T : M extends Codec<unknown> ? Infer<M> : never;

export function kernelStruct<M extends Record<string, Member>>(
  name: string,
  members: M,
): KernelStruct<{ [K in keyof M]: ValueOf<M[K]> }> {
  const entries = Object.entries(members);
  const fields = entries.map(([key, member]) => [key, 'codec' in member ? member.codec : member]);
  const codec = struct(Object.fromEntries(fields)) as Struct<{ [K in keyof M]: ValueOf<M[K]> }>;
  const lines = entries.map(([key, member]) => `  ${typeNameOf(member)} ${key};\n`);
  // Rusticl 22.3 leaves the padding at a struct's end out of its size, so that gets a member too.
  const end = entries.reduce((offset, [, member]) => {
    const { size, alignment } = 'codec' in member ? member.codec : member;
    return roundUp(offset, alignment) + size;
  }, 0);
  if (end < codec.size) lines.push('  uint unused;\n');
  const declaration = `typedef struct {\n${lines.join('')}} ${name};\n`;
  return { name, codec, declaration, pack: (value) => pack(codec, value) };
}

export function uint(value: number | boolean): Uint8Array {
  return pack(u32, Number(value));
}

export function ulong(value: number | bigint): Uint8Array {
  return pack(u64, BigInt(value));
}

export function float(value: number): Uint8Array {
  return pack(f32, value);
}

/** Reads a kernel's `ulong` that is below 2^53, without the cost of a bigint. */
export function ulongAt(view: DataView, offset: number): number {
  return view.getUint32(offset, true) + view.getUint32(offset + 4, true) * 2 ** 32;
}

/** One scalar of every element. `aligned` says whether it is so in all of them. */
export const Field = kernelStruct('Field', { offset: u32, bytes: u32, kind: u32, aligned: u32 });

export function fieldIn({ native }: ScalarField, elementBytes: number): Infer<typeof Field.codec> {
  const { offset, bytes, kind } = native;
  return { offset, bytes, kind, aligned: Number((offset | elementBytes) % bytes === 0) };
}

/** The same as a C initializer. */
export function fieldLiteral(field: ScalarField, elementBytes: number): string {
  return `{${Object.values(fieldIn(field, elementBytes)).join(', ')}}`;
}

/** Turns keys into ranks, of which the lowest comes first. */
export const Ranking = kernelStruct('Ranking', { flip: u64, nan_rank: u64 });

export function rankingOf(
  field: ScalarField,
  descending: boolean,
  nans: 'first' | 'last',
): Infer<typeof Ranking.codec> {
  const last = lastRankOf(field);
  return { flip: descending ? last : 0n, nan_rank: nans === 'first' ? 0n : last };
}

export function lastRankOf({ native }: ScalarField): bigint {
  return BigInt.asUintN(8 * native.bytes, -1n);
}

// A typed array of its own takes several times as long to make as a slice of Node's pool.
function pack<T>(codec: Codec<T>, value: T): Uint8Array {
  const bytes = Buffer.allocUnsafe(codec.size);
  writerOf(codec)(viewOf(bytes), 0, value);
  return bytes;
}

function typeNameOf(member: Member): string {
  if ('codec' in member) return member.name;
  return member === u32 ? 'uint' : 'ulong';
}
