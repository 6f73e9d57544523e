// The `cast` option: from one number type to another.
import type { ScalarName } from '../../codec/layout';
import { type Primitive, primitiveOf, scalarNamed } from '../../codec/scalars';
import type { Converter, Strided } from '../strided';
import { badValue } from './bad-value';

export type NumberValue = number | bigint;
export type NumberReader = (view: DataView, offset: number) => NumberValue;
/** Writes item `index` of `target`, or refuses the value. */
export type NumberWriter = (target: Strided, index: number, value: NumberValue) => void;

export function isNumberType(name: ScalarName | undefined): name is Exclude<ScalarName, 'bool'> {
  return name !== undefined && name !== 'bool';
}

export function numberReader(name: ScalarName): NumberReader {
  return primitiveNamed(name).get;
}

/** A float rounds, and an integer takes only what it holds exactly. `place` is for a refusal. */
export function numberWriter(name: ScalarName, place: string): NumberWriter {
  const { type, fits, put } = primitiveNamed(name);
  const toNumber = name === 'f32' ? toNumberForF32 : Number;
  const convert = type === 'bigint' ? toBigint : toNumber;
  return (target, index, value) => {
    const converted = convert(value);
    if (!fits(converted)) {
      const cause = `${place} has ${value}, which ${name} cannot hold`;
      throw badValue(target, index, `${cause}: give the codec a type that does`);
    }
    put(target.view, target.offset + index * target.stride, converted);
  };
}

export function caster(read: NumberReader, to: ScalarName, place: string): Converter {
  const write = numberWriter(to, place);
  return ({ view, offset, stride }, target, count, skip) => {
    for (let i = 0; i < count; i++) {
      if (!skip?.[i]) write(target, i, read(view, offset + i * stride));
    }
  };
}

function primitiveNamed(name: ScalarName): Primitive<NumberValue> {
  return primitiveOf(scalarNamed(name)) as Primitive<NumberValue>;
}

/**
 * Rounding to a double first could turn a value that lies just past a tie into the tie. So the bits
 * that a double lacks are folded into its last one, which is exact, and only f32 rounds.
 */
function toNumberForF32(value: NumberValue): number {
  const rounded = Number(value);
  if (typeof value === 'number' || Number.isSafeInteger(rounded)) return rounded;
  const dropped = value & 0x7ffn;
  return Number((value - dropped) | (dropped > 0n ? 0x800n : 0n));
}

/** A number that is no integer stays as it is, and so fits no bigint. */
function toBigint(value: NumberValue): NumberValue {
  return Number.isInteger(value) ? BigInt(value) : value;
}
