import {
  arrayOf,
  type At,
  bool,
  bytes,
  type Codec,
  f16,
  f32,
  type Field,
  type Infer,
  type Path,
  Records,
  type Source,
  struct,
  u8,
  u64,
  utf8,
} from 'virtual-multi-array';
import { typeOf } from './expect';

declare const date: Codec<Date>;
const point = struct({ x: f32, y: f32 });
const particle = struct({ id: u64, pos: point, name: utf8(8), tags: arrayOf(u8, 4), born: date });
type Point = { x: number; y: number };
type Particle = Infer<typeof particle>;

// Values.
typeOf<Particle>().is<{ id: bigint; pos: Point; name: string; tags: Uint8Array; born: Date }>();
typeOf(arrayOf(f16, 3)).is<Codec<Float32Array>>();
typeOf(arrayOf(u64, 3)).is<Codec<BigUint64Array>>();
typeOf(arrayOf(bool, 3)).is<Codec<boolean[]>>();
typeOf(arrayOf(point, 3)).is<Codec<Point[]>>();
typeOf(arrayOf(arrayOf(f32, 2), 3)).is<Codec<Float32Array[]>>();
typeOf(bytes(3)).is<Codec<Uint8Array>>();
// @ts-expect-error A field is a codec.
struct({ x: 'f32' });
// @ts-expect-error The option is `packed`.
struct({ x: f32 }, { pack: true });

// Paths.
typeOf<Path<Particle>>().is<'id' | 'pos' | 'pos.x' | 'pos.y' | 'name' | 'tags' | 'born'>();
typeOf<Path<number>>().is<never>();
typeOf<Path<unknown>>().is<string>();
typeOf<At<Particle, 'pos.x'>>().is<number>();
typeOf<At<Particle, 'id' | 'name'>>().is<bigint | string>();
typeOf<At<{ 'a.b': boolean }, 'a.b'>>().is<boolean>();
typeOf<At<bigint, undefined>>().is<bigint>();
// @ts-expect-error There is no such field.
particle.offsetOf('pos.z');

// Records.
const records = new Records(particle, 1);
typeOf(records.get(0)).is<Particle>();
typeOf([...records]).is<Particle[]>();
typeOf(records.field('pos')).is<Field<Point>>();
typeOf(records.field('id').get(0)).is<bigint>();
typeOf(records.as(Float32Array)[0]).is<number>();
typeOf(records.as(BigInt64Array)[0]).is<bigint>();
// @ts-expect-error A u64 is a bigint.
records.field('id').set(0, 1);
// @ts-expect-error A path doesn't lead into an array.
records.field('tags.length');
// @ts-expect-error A scalar has no fields.
new Records(f32, 1).field('x');
// @ts-expect-error `y` is missing.
new Records(point, 1).set(0, { x: 1 });
// @ts-expect-error `y` is missing, and the codec alone decides the type.
Records.from(point, [{ x: 1 }]);
// @ts-expect-error Strings are not numbers.
Records.from(f32, ['1']);

// Sources.
new Float32Array(1) satisfies Source<number>;
new Float32Array(1) satisfies Source<Float32Array[]>;
[{ x: 1, y: 2 }] satisfies Source<Point>;
// @ts-expect-error A typed array is no row of structs.
new Float32Array(2) satisfies Source<Point>;
// @ts-expect-error Numbers are not bigints.
new Float64Array(1) satisfies Source<bigint>;
