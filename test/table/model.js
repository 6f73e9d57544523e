// Plays random calls on a table and on a Map, mostly without awaiting them, and compares every answer.
const assert = require('node:assert/strict');
const { isDeepStrictEqual } = require('node:util');
const { range, seededRandom } = require('../support/helpers');
const { bytes, i8, i32, struct, u8, u32, u64, utf8 } = require('../../dist');

const COLUMNS = { group: u8, score: i32, hits: u64, views: u32 };

/** Each has the key `id`. `keyAt(n)` differs for each n below `keys`, and covers the extremes. */
const SHAPES = {
  u64: {
    codec: struct({ id: u64, ...COLUMNS }),
    keys: 600,
    keyAt: (n) => [0n, 2n ** 64n - 1n][n] ?? BigInt(n) << (n % 2 ? 32n : 0n),
  },
  // Neither its key nor its counters are aligned.
  text: {
    codec: struct({ group: u8, id: utf8(7), flag: u8, ...COLUMNS }, { packed: true }),
    keys: 600,
    keyAt: (n) => (n === 0 ? '' : `é${n}`),
    extra: { flag: 0 },
  },
  i8: { codec: struct({ ...COLUMNS, id: i8 }), keys: 256, keyAt: (n) => n - 128 },
  bytes: {
    codec: struct({ ...COLUMNS, id: bytes(256) }),
    keys: 200,
    keyAt: (n) => new Uint8Array(256).fill(n === 1 ? 255 : 0).with(255, n === 1 ? 255 : n),
  },
};

class Game {
  /** By the key's number. */
  rows = new Map();
  #checks = [];

  constructor(table, seed, { shape = SHAPES.u64, asyncOnly = false }) {
    Object.assign(this, { table, shape, asyncOnly, random: seededRandom(seed) });
    this.numberOf = new Map(range(shape.keys, (n) => [String(shape.keyAt(n)), n]));
  }

  /** Half of them are among a few, so that calls of one turn meet. */
  number() {
    return this.random.below(this.random() < 0.5 ? 12 : this.shape.keys);
  }

  /** Some lists are too long to join a batch. */
  numbers() {
    return range(this.random.pick([0, 1, 3, 20, 150, 520]), () => this.number());
  }

  keysOf(numbers) {
    return numbers.map((n) => this.shape.keyAt(n));
  }

  zeros(n) {
    return { id: this.shape.keyAt(n), group: 0, score: 0, hits: 0n, views: 0, ...this.shape.extra };
  }

  newRow(n) {
    const { below } = this.random;
    const hits = 2n ** 32n - BigInt(below(3));
    return { ...this.zeros(n), group: below(5), score: below(2000) - 1000, hits, views: below(9) };
  }

  /** Calls `name`, or at random its sync form. */
  call(name, ...args) {
    const isSync = !this.asyncOnly && this.random() < 0.2;
    return this.table[isSync ? name : `${name}Async`](...args);
  }

  /** `view` makes of the answer what is compared. */
  expect(what, answer, expected, view = (it) => it) {
    const check = Promise.resolve(answer).then((it) => assert.deepEqual(view(it), expected, what));
    check.catch(() => {}); // It is awaited in `settle`.
    this.#checks.push(check);
  }

  async settle() {
    await Promise.all(this.#checks.splice(0));
    if (!this.asyncOnly) assert.equal(this.table.size, this.rows.size);
  }

  sorted(rows) {
    return [...rows].sort((a, b) => this.numberOf.get(`${a.id}`) - this.numberOf.get(`${b.id}`));
  }
}

const plain = (row) => row && { ...row };

const MOVES = {
  get(game, n = game.number()) {
    game.expect('get', game.call('get', game.shape.keyAt(n)), game.rows.get(n), plain);
  },
  has(game, n = game.number()) {
    game.expect('has', game.call('has', game.shape.keyAt(n)), game.rows.has(n));
  },
  set(game, n = game.number()) {
    game.rows.set(n, game.newRow(n));
    game.expect('set', game.call('set', game.rows.get(n)), undefined);
  },
  delete(game, n = game.number()) {
    game.expect('delete', game.call('delete', game.shape.keyAt(n)), game.rows.delete(n));
  },
  update(game, n = game.number()) {
    const made = game.newRow(n);
    const change = game.random.pick([
      (row) => row && { ...row, score: row.score + 1 },
      (row) => (row ? undefined : made),
      (row) => ({ ...made, views: (row?.views ?? 0) >>> 1 }),
    ]);
    const next = change(game.rows.get(n));
    if (next) game.rows.set(n, next);
    else game.rows.delete(n);
    game.expect('update', game.table.updateAsync(game.shape.keyAt(n), change), next, plain);
  },
  getMany(game, numbers = game.numbers()) {
    const { size } = game.shape.codec;
    const view = ({ found, records }) =>
      Array.from(found, (flag, at) => {
        if (flag === 1) return plain(records.get(at));
        return records.bytes.subarray(at * size, (at + 1) * size).some(Boolean)
          ? 'not zeros'
          : flag;
      });
    const expected = numbers.map((n) => game.rows.get(n) ?? 0);
    game.expect('getMany', game.call('getMany', game.keysOf(numbers)), expected, view);
  },
  setMany(game, numbers = game.numbers()) {
    const rows = numbers.map((n) => game.newRow(n));
    numbers.forEach((n, at) => game.rows.set(n, rows[at]));
    game.expect('setMany', game.call('setMany', rows), undefined);
  },
  deleteMany(game, numbers = game.numbers()) {
    const removed = numbers.filter((n) => game.rows.delete(n)).length;
    game.expect('deleteMany', game.call('deleteMany', game.keysOf(numbers)), removed);
  },
  addMany(game, numbers = game.numbers()) {
    const field = game.random.pick(['hits', 'views']);
    const steps = numbers.map(() => game.random.below(7) - 2);
    const isOne = game.random() < 0.3;
    numbers.forEach((n, at) => {
      const row = game.rows.get(n) ?? game.zeros(n);
      const sum = BigInt(row[field]) + BigInt(isOne ? 3 : steps[at]);
      const wrapped = field === 'hits' ? BigInt.asUintN(64, sum) : Number(BigInt.asUintN(32, sum));
      game.rows.set(n, { ...row, [field]: wrapped });
    });
    const each = field === 'hits' ? BigInt64Array.from(steps, BigInt) : Int32Array.from(steps);
    const adding = game.table.addMany(game.keysOf(numbers), isOne ? 3 : each, { field });
    game.expect('addMany', adding, undefined);
  },
  deleteWhere(game, group = game.random.below(5)) {
    const matches = [...game.rows].filter(([, row]) => row.group === group && row.score < 500);
    for (const [n] of matches) game.rows.delete(n);
    const deleting = game.table.deleteWhere({ group, score: { lt: 500 } });
    game.expect('deleteWhere', deleting, matches.length);
  },
  count(game, least = game.random.below(2000) - 1000) {
    const matches = [...game.rows.values()].filter(({ score }) => score >= least);
    game.expect('count', game.table.count({ score: { gte: least } }), matches.length);
  },
  // Ties fall any way, so each key must only be one that has its value.
  topK(game, rows = new Map(game.rows)) {
    const best = [...rows.values()].map(({ score }) => score).sort((a, b) => b - a);
    const scoreOf = (key) => rows.get(game.numberOf.get(String(key)))?.score;
    const view = (list) => ({
      values: list.map(({ key, value }) => (scoreOf(key) === value ? value : `${key} lacks it`)),
      keys: new Set(list.map(({ key }) => String(key))).size,
    });
    const expected = { values: best.slice(0, 5), keys: Math.min(rows.size, 5) };
    game.expect('topK', game.table.topK(5, { field: 'score' }), expected, view);
  },
};

const SMALL_MOVES = ['get', 'get', 'has', 'set', 'set', 'delete', 'update'];
const QUERIES = ['deleteWhere', 'count', 'topK'];

async function rowsIn(chunks) {
  const rows = [];
  for await (const records of chunks) rows.push(...Array.from(records, plain));
  return rows;
}

/** Reads the first chunk, lets writes go on, and wants the rest to be of the same instant. */
async function checkChunks(game) {
  const expected = game.sorted(game.rows.values());
  const chunks = game.table.chunks({ chunkSize: 70 })[Symbol.asyncIterator]();
  const { value: first = [] } = await chunks.next();
  for (const move of ['deleteMany', 'setMany', 'addMany', 'delete', 'set']) MOVES[move](game);
  await game.settle();
  const rest = await rowsIn({ [Symbol.asyncIterator]: () => chunks });
  const rows = game.sorted([...Array.from(first, plain), ...rest]);
  assert.ok(isDeepStrictEqual(rows, expected), `chunks: ${rows.length} of ${expected.length} rows`);
}

/**
 * `table` is empty, and has the codec of `options.shape`, by default `SHAPES.u64`. With `asyncOnly`
 * it gets no sync call, and without `queries` no call that takes a sweep.
 */
async function play(table, seed, options = {}) {
  const { turns = 12, queries = true } = options;
  const game = new Game(table, seed, options);
  const moves = Object.keys(MOVES).filter((name) => queries || !QUERIES.includes(name));
  for (let turn = 0; turn < turns; turn++) {
    for (let calls = game.random.below(24); calls > 0; calls--) {
      MOVES[game.random.pick(game.random() < 0.65 ? SMALL_MOVES : moves)](game);
    }
    if (game.random() < 0.5) await game.settle();
    else await new Promise(setImmediate);
  }
  await checkChunks(game);
  const all = range(game.shape.keys);
  for (const move of ['getMany', 'deleteMany', 'getMany']) MOVES[move](game, all);
  await game.settle();
}

module.exports = { SHAPES, play, rowsIn };
