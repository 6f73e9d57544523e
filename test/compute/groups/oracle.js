// Random tables and groupings, and what plain JavaScript makes of them.
const { deepStrictEqual, strictEqual } = require('node:assert');
const { range } = require('../../support/helpers');
const { vma } = require('../../support/rig');
const { NAMES, randomData } = require('../oracle');

const { Records, struct, nullable, enumOf, utf8, bytes } = vma;

/** Some differ only in their last byte, and the last two come in another order in UTF-16. */
const TEXTS = ['', 'a', 'ab', 'a\0b', 'abcdefgha', 'abcdefghb', 'é', '\uffee', '😀'];
const WIDE_TEXTS = TEXTS.map((text) => 'x'.repeat(70) + text);
const TYPES = {
  ...Object.fromEntries([...NAMES, 'bool'].map((name) => [name, { codec: vma[name] }])),
  text: { codec: utf8(9), pool: TEXTS },
  wideText: { codec: utf8(79), pool: WIDE_TEXTS },
  enum: { codec: enumOf(TEXTS.toReversed()), pool: TEXTS },
  bytes: { codec: bytes(3), pool: range(9, (n) => Uint8Array.of(n % 2, 0, 31 * n)) },
};

const isWide = (type) => type === 'i64' || type === 'u64';

/** `fields` is `{ name: type }`, where a type that ends in '?' is nullable. */
function randomTable(fields, length, random) {
  const columns = Object.entries(fields).map(([name, given]) => {
    const type = given.replace('?', '');
    const isNullable = type !== given;
    const { codec, pool } = TYPES[type];
    const distinct = random.pick([1, 3, 40, length + 1]);
    const values = pool ?? randomData(type, 'bare', distinct, random, random() < 0.5).values;
    const draw = () => (isNullable && random() < 0.3 ? null : random.pick(values));
    return { name, type, isNullable, codec: isNullable ? nullable(codec) : codec, draw };
  });
  const rowOf = (valueOf) => Object.fromEntries(columns.map((it) => [it.name, valueOf(it)]));
  const codec = struct(
    rowOf((it) => it.codec),
    { packed: random() < 0.3 },
  );
  const records = Records.from(
    codec,
    range(length, () => rowOf((it) => it.draw())),
  );
  return { codec, records, rows: [...records], columns };
}

function randomFields(random, { small = false } = {}) {
  const all = Object.keys(TYPES).filter((type) => !small || type !== 'wideText');
  const typeOf = (names) => random.pick(names) + random.pick(['', '', '?']);
  return Object.fromEntries(range(5, (n) => [`f${n}`, typeOf(n < 2 ? NAMES : all)]));
}

function randomKey({ name, type }, random) {
  if (!NAMES.includes(type) || random() < 0.6) return name;
  const widths = isWide(type) ? [1, 7, 2n ** 40n, 2n ** 63n + 1n] : [1, 7, 0.3, 1000n, 2 ** 40];
  const origins = isWide(type) ? [0, 0, -3, 2n ** 70n] : [0, -3, 2.5, 300n];
  return { field: name, width: random.pick(widths), origin: random.pick(origins) };
}

function randomQuestion({ columns }, random) {
  const by = columns.filter(() => random() < 0.35).map((it) => randomKey(it, random));
  const aggregates = { n: 'count' };
  for (let n = random.below(5); n > 0; n--) {
    const { name, type } = random.pick(columns);
    const kinds = ['count', ...(TYPES[type].pool ? [] : ['min', 'max'])];
    if (NAMES.includes(type)) kinds.push('sum', 'mean', 'stddev');
    aggregates[`a${n}`] = { [random.pick(kinds)]: name };
  }
  // Results that may differ in their last bits have no sure order.
  const exact = Object.entries(aggregates).filter(([, it]) => !isRounded(columns, it));
  const names = [...by.map(nameOf), ...exact.map(([name]) => name)];
  const options = {
    orderBy: random.pick([undefined, random.pick(names)]),
    descending: random() < 0.4,
    limit: random.pick([undefined, undefined, 0, 1, 5, 70]),
  };
  return { by, aggregates, options };
}

const nameOf = (key) => key.as ?? key.field ?? key;

function isRounded(columns, aggregation) {
  const { sum, mean, stddev } = aggregation;
  return Boolean(mean ?? stddev ?? columns.find((it) => it.name === sum)?.type.startsWith('f'));
}

class Overflow extends Error {}

function fitted(integer, type) {
  const wrapped = type === 'i64' ? BigInt.asIntN(64, integer) : BigInt.asUintN(64, integer);
  if (isWide(type) ? wrapped !== integer : !Number.isSafeInteger(Number(integer))) {
    throw new Overflow();
  }
  return isWide(type) ? integer : Number(integer);
}

function keyOf(row, key, type) {
  let value = row[key.field ?? key];
  if (value !== null && key.width !== undefined) {
    const { width, origin = 0 } = key;
    if (isWide(type)) {
      const distance = value - BigInt(origin);
      const buckets = distance / BigInt(width) - BigInt(distance % BigInt(width) < 0n);
      return fitted(BigInt(origin) + buckets * BigInt(width), type);
    }
    value = Number(origin) + Math.floor((value - Number(origin)) / Number(width)) * Number(width);
  }
  return value === 0 ? 0 : value;
}

function aggregate(kind, all, { type, isNullable }, hasKeys, times) {
  const values = all.filter((value) => value !== null);
  const count = values.length * times;
  if (kind === 'count') return count;
  const least = kind === 'stddev' ? 2 : 1;
  if (kind !== 'sum' && count < least) return isNullable || !hasKeys ? null : NaN;
  if (kind === 'min' || kind === 'max') {
    if (typeof values[0] === 'number') return values.reduce((a, b) => Math[kind](a, b));
    return values.reduce((a, b) => (b < a === (kind === 'min') ? b : a));
  }
  const isFloat = type.startsWith('f');
  const sum = values.reduce((a, b) => a + (isFloat ? b : BigInt(b)), isFloat ? 0 : 0n);
  if (kind === 'sum') return isFloat ? sum * times : fitted(sum * BigInt(times), type);
  if (kind === 'mean') return Number(sum) / values.length;
  const distances = values.map((value) => Number(value) - Number(values[0]));
  const mean = distances.reduce((a, b) => a + b) / values.length;
  return Math.sqrt((distances.reduce((a, b) => a + (b - mean) ** 2, 0) * times) / (count - 1));
}

/** NaN and then null come last in both directions. */
function compare(a, b, descending) {
  const classOf = (value) => (value === null ? 2 : Number(Number.isNaN(value)));
  if (classOf(a) || classOf(b)) return classOf(a) - classOf(b);
  const isText = typeof a === 'string' || ArrayBuffer.isView(a);
  const order = isText ? Buffer.from(a).compare(Buffer.from(b)) : (a > b) - (a < b);
  return descending ? -order : order;
}

/** Each row is there so many `times`. Throws an Overflow where groupBy must reject. */
function groupsOf(rows, columns, { by, aggregates, options = {} }, times = 1) {
  const columnOf = (name) => columns.find((it) => it.name === name);
  const groups = new Map(by.length === 0 ? [['', { keys: [], members: [] }]] : []);
  for (const row of rows) {
    const keys = by.map((key) => keyOf(row, key, columnOf(key.field ?? key).type));
    const id = keys.map((key) => (key === null ? '-' : `+${key}`)).join('|');
    if (!groups.has(id)) groups.set(id, { keys, members: [] });
    groups.get(id).members.push(row);
  }
  const result = [...groups.values()].map(({ keys, members }) => {
    const own = Object.entries(aggregates).map(([name, aggregation]) => {
      if (aggregation === 'count') return [name, members.length * times];
      const [[kind, field]] = Object.entries(aggregation);
      const values = members.map((row) => row[field]);
      return [name, aggregate(kind, values, columnOf(field), by.length > 0, times)];
    });
    return Object.fromEntries([...keys.map((key, n) => [nameOf(by[n]), key]), ...own]);
  });

  const { orderBy, descending = false, limit } = options;
  const order = by.map((key) => [nameOf(key), descending && orderBy === undefined]);
  if (orderBy !== undefined) order.unshift([orderBy, descending]);
  const compareRows = (a, b) =>
    order.reduce((known, [name, flips]) => known || compare(a[name], b[name], flips), 0);
  return result.sort(compareRows).slice(0, limit);
}

/** Rounded results may be off by a billionth of their size, or of 1. */
function assertRows(actual, expected, columns, aggregates) {
  strictEqual(actual.length, expected.length);
  const rounded = Object.keys(aggregates).filter((name) => isRounded(columns, aggregates[name]));
  actual.forEach((row, n) => {
    for (const name of rounded) {
      const wanted = expected[n][name];
      const error = Math.abs(row[name] - wanted);
      const areNumbers = row[name] !== null && wanted !== null && Number.isFinite(wanted);
      if (areNumbers && error <= 1e-9 * (1 + Math.abs(wanted))) row[name] = wanted;
    }
    deepStrictEqual(row, expected[n]);
  });
}

module.exports = { Overflow, assertRows, groupsOf, randomFields, randomQuestion, randomTable };
