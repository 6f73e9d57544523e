// Random elements and conditions, and what plain JavaScript makes of them.
const { range } = require('../support/helpers');
const { vma } = require('../support/rig');

const { Records, struct, utf8, bytes, bool } = vma;

const NAMES = ['i8', 'u8', 'i16', 'u16', 'i32', 'u32', 'i64', 'u64', 'f16', 'f32', 'f64'];
const FLOATS = [NaN, 0, -0, Infinity, -Infinity, 0.1, -2.5, 1, 65504, 2 ** -24, 1e-45, 5e-324];

/** Many are equal or extreme. With `tame`, floats are quarters whose sums are exact. */
function randomScalar(name, random, tame = false) {
  if (name === 'bool') return random() < 0.5;
  const small = random.below(9) - (name[0] === 'u' ? 0 : 4);
  if (name[0] === 'f') {
    if (tame) return small / 4;
    return random.pick([small, random.pick(FLOATS), (random() - 0.5) * 1e4]);
  }
  const bits = Number(name.slice(1));
  const wide = (BigInt(random.below(2 ** 32)) << 32n) | BigInt(random.below(2 ** 32));
  const half = 1n << BigInt(bits - 1);
  const raw = random.pick([BigInt(small), wide, wide, random.pick([-1n, half, half - 1n])]);
  const value = name[0] === 'u' ? BigInt.asUintN(bits, raw) : BigInt.asIntN(bits, raw);
  return bits === 64 ? value : Number(value);
}

/** The ways in which a scalar can lie in an element. `order` records where an element began. */
const SHAPES = {
  bare: (codec) => ({ codec, wrap: (value) => value, unwrap: (element) => element }),
  nested: (codec) => ({
    codec: struct({ order: vma.u32, inner: struct({ flag: bool, value: codec }) }),
    path: 'inner.value',
    wrap: (value, order) => ({ order, inner: { flag: order % 3 === 0, value } }),
    unwrap: (element) => element.inner.value,
  }),
  packed: (codec) => ({
    codec: struct({ name: utf8(3), value: codec, order: vma.u32 }, { packed: true }),
    path: 'value',
    wrap: (value, order) => ({ name: `n${order % 5}`, value, order }),
    unwrap: (element) => element.value,
  }),
  large: (codec) => ({
    codec: struct({ order: vma.u32, filling: bytes(600), value: codec }),
    path: 'value',
    wrap: (value, order) => ({ order, filling: new Uint8Array(600).fill(order), value }),
    unwrap: (element) => element.value,
  }),
};

/** Elements as `get` would return them, with the means to reach their one interesting scalar. */
function randomData(name, shapeName, length, random, tame) {
  const shape = SHAPES[shapeName](vma[name]);
  const isConstant = random() < 0.1;
  const first = randomScalar(name, random, tame);
  const records = Records.from(
    shape.codec,
    range(length, (i) => shape.wrap(isConstant ? first : randomScalar(name, random, tame), i)),
  );
  const elements = [...records];
  return { ...shape, name, records, elements, values: elements.map(shape.unwrap) };
}

// `==` compares a number and a bigint by value.
const OPERATORS = {
  eq: (value, bound) => value == bound,
  ne: (value, bound) => value != bound,
  lt: (value, bound) => value < bound,
  lte: (value, bound) => value <= bound,
  gt: (value, bound) => value > bound,
  gte: (value, bound) => value >= bound,
  in: (value, list) => list.some((bound) => value == bound),
  nin: (value, list) => list.every((bound) => value != bound),
};

const AWKWARD_BOUNDS = [2.5, 300, -300, 0.1, NaN, -0, Infinity, -Infinity, 2 ** 63, 1e300, 3n];

function randomCondition({ name, values }, random, depth = 0) {
  const bound = () =>
    name !== 'bool' && random() < 0.3
      ? random.pick(AWKWARD_BOUNDS)
      : (random.pick(values) ?? randomScalar(name, random));
  if (random() < 0.15) return bound();
  if (depth < 2 && random() < 0.3) {
    const part = () => randomCondition({ name, values }, random, depth + 1);
    const key = random.pick(['$or', '$and', '$not']);
    return { [key]: key === '$not' ? part() : range(random.below(4), part) };
  }
  const operators = range(1 + random.below(2), () => random.pick(Object.keys(OPERATORS)));
  return Object.fromEntries(
    operators.map((key) => [key, key.endsWith('in') ? range(random.below(6), bound) : bound()]),
  );
}

function holds(condition, value) {
  if (typeof condition !== 'object') return OPERATORS.eq(value, condition);
  return Object.entries(condition).every(([key, operand]) => {
    if (key === '$or') return operand.some((part) => holds(part, value));
    if (key === '$and') return operand.every((part) => holds(part, value));
    return key === '$not' ? !holds(operand, value) : OPERATORS[key](value, operand);
  });
}

/** NaN comes last, and equal values keep their order under a stable sort. */
function comparator(descending) {
  return (a, b) => {
    if (Number.isNaN(a) || Number.isNaN(b)) return Number.isNaN(a) - Number.isNaN(b);
    if (a < b || a > b) return a < b === descending ? 1 : -1;
    return 0;
  };
}

function sumOf(name, values) {
  if (name[0] === 'f') return values.reduce((total, value) => total + value, 0);
  const total = values.reduce((sum, value) => sum + BigInt(value), 0n);
  return name.endsWith('64') ? total : Number(total);
}

function prefixSums(name, values, inclusive) {
  const sums = name === 'f16' ? [] : new vma[name].TypedArray(values.length);
  let total = name[0] === 'f' ? 0 : 0n;
  values.forEach((value, i) => {
    const after = name[0] === 'f' ? total + value : total + BigInt(value);
    const sum = inclusive ? after : total;
    sums[i] = name[0] === 'f' || name.endsWith('64') ? sum : Number(BigInt.asIntN(32, sum));
    total = after;
  });
  return [...Records.from(vma[name], [...sums])];
}

module.exports = {
  NAMES,
  SHAPES,
  comparator,
  holds,
  prefixSums,
  randomCondition,
  randomData,
  sumOf,
};
