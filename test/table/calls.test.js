// The table's arguments, callbacks, files and end. None of it depends on the card.
const { channel } = require('node:diagnostics_channel');
const { inspect } = require('node:util');
const { closing, coded, range, temporaryFolder } = require('../support/helpers');
const { inspectCard, rig, vma } = require('../support/rig');
const { host } = require('../support/setups');
const { rounds } = require('../../dist/table/delete-where');
const { rowsIn } = require('./model');
const { keysFrom, Row, rowsFrom, versionsIn, versionsOf } = require('./tables');

const { bool, bytes, enumOf, f32, nullable, Records, struct, u8, u32, u64, utf8 } = vma;
const { VirtualMultiArray, VirtualTable } = vma;
const keep = closing();
const pathOf = temporaryFolder();
const make = (options, codec = Row) =>
  keep(new VirtualTable(codec, { key: 'id', cards: [host], ...options }));
const row = (n, version) => rowsFrom(n, 1, version).get(0);
const UNEVEN = { cards: [host, host, host, host], memMult: [1, 0, 3, 2] };

describe('making a table', () => {
  test.each([
    ['a float key', { id: f32 }, {}, 'INVALID_ARG', /type of 'id' is f32/],
    ['a bool key', { id: bool }, {}, 'INVALID_ARG', /integer, utf8, bytes or enumOf/],
    ['a nullable key', { id: nullable(u32) }, {}, 'INVALID_ARG', /nullable/],
    ['a key that is no field', { id: u32 }, { key: 'ID' }, 'INVALID_ARG', /Unknown field 'ID'/],
    ['no key', { id: u32 }, { key: undefined }, 'INVALID_ARG', /for key/],
    ['a key of 257 bytes', { id: utf8(257) }, {}, 'OUT_OF_RANGE', /at most 256 bytes/],
    ['a huge row', { id: u8, rest: bytes(2 ** 19) }, {}, 'OUT_OF_RANGE', /at most 524288 bytes/],
    ['too many rows', { id: u32 }, { capacity: 4e9 + 1 }, 'OUT_OF_RANGE', /to 4000000000/],
    ['too little VRAM', { id: bytes(256) }, { capacity: 4e9 }, 'OUT_OF_MEMORY', /^The table/],
    ["an array's option", { id: u32 }, { pageSize: 4 }, 'INVALID_ARG', /pageSize/],
  ])('refuses %s', (_, fields, options, code, message) => {
    expect(() => make(options, struct(fields))).toThrow(coded(code, message));
  });

  test('takes a nested key, an enum, the largest row, and a field with a custom codec', async () => {
    const date = {
      size: 8,
      alignment: 8,
      decode: (view, at) => new Date(view.getFloat64(at, true)),
      encode: (view, at, value) => view.setFloat64(at, value.getTime(), true),
    };
    const who = struct({ age: u8, town: enumOf(['Oslo', 'Lima']) });
    const table = make({ key: 'who.town' }, struct({ at: date, who, rest: bytes(2 ** 19 - 10) }));
    const rest = new Uint8Array(2 ** 19 - 10).fill(3);
    table.set({ at: new Date(5), who: { age: 1, town: 'Lima' }, rest });
    const found = await table.getAsync('Lima');
    expect([found.at, found.rest.at(-1), table.has('Oslo')]).toEqual([new Date(5), 3, false]);
  });

  test.each([{}, UNEVEN])('with `capacity`, it need not grow for that many rows', (options) => {
    const table = make({ ...options, capacity: 60_000 });
    const before = table.stats();
    expect(before.capacity).toBeGreaterThanOrEqual(60_000);
    expect(before.residentBytes / 60_000).toBeLessThan(Row.size + 12);
    for (const version of [1, 2]) table.setMany(rowsFrom(0, 60_000, version));
    table.getMany(keysFrom(59_990, 25));
    expect(table.stats()).toEqual({ ...before, size: 60_000, found: 10, notFound: 15 });
    expect(inspect(table)).toMatch(/^VirtualTable\(60000\) {[^]*key: 'id'/);
  });
});

describe('a bad argument', () => {
  test('is named, and changes nothing', async () => {
    const table = make();
    expect(() => table.get(-1n)).toThrow(coded('OUT_OF_RANGE', /for key,/));
    expect(() => table.delete('7')).toThrow(coded('INVALID_ARG', /for key,/));
    expect(() => table.set({ ...row(1), hits: -1 })).toThrow(coded('OUT_OF_RANGE', /row\.hits/));
    expect(() => table.setMany([row(1), {}])).toThrow(coded('INVALID_ARG', /rows\[1\]\.id/));
    expect(() => table.getMany(Uint32Array.of(1))).toThrow(coded('INVALID_ARG', /BigUint64Array/));
    expect(() => table.getMany([1n, 2n], new Records(Row, 1))).toThrow(coded('OUT_OF_RANGE'));
    const other = keep(new VirtualMultiArray(u64, 4, { cards: [host] }));
    for (const [call, message] of [
      [() => table.addMany([1n], 1, { field: 'id' }), /can't change the key/],
      [() => table.addMany([1n], Int32Array.of(1, 2), { field: 'hits' }), /deltas\.length/],
      [() => table.updateAsync(1n), /change/],
      [() => table.deleteWhere(), /where|condition/],
      [() => table.deleteWhere({ id: {} }), /where\.id is empty/],
      [() => table.deleteWhere({ $and: [] }), /where\.\$and is empty/],
      [() => table.count({}, { start: 1 }), /no option start/],
      [() => table.setManyAsync(other), /same codec/],
      [() => vma.saveNpy(table, pathOf('no.npy'), { count: 1 }), /no option count/],
    ]) {
      await expect(call()).rejects.toThrow(message);
    }
    expect(table.size).toBe(0);
  });

  test('fails alone among the calls of its turn, which travel together', async () => {
    const table = make();
    const batches = [];
    const listen = ({ array, calls }) => array === table && batches.push(calls);
    channel('virtual-multi-array:batch').subscribe(listen);
    const outcomes = await Promise.allSettled([
      table.setAsync(row(1)),
      table.setAsync({ id: 2n }),
      table.updateAsync(1n, () => row(3)),
      table.updateAsync(1n, () => {
        throw new Error('mine');
      }),
      table.deleteAsync(5n),
      table.getAsync(1n),
    ]);
    channel('virtual-multi-array:batch').unsubscribe(listen);
    expect(outcomes.map(({ value, reason }) => reason?.message ?? value)).toEqual([
      undefined,
      expect.stringMatching(/row\.version/),
      'An update must keep the key 1n, not make it 3n',
      'mine',
      false,
      row(1),
    ]);
    expect([batches, table.size]).toEqual([[5], 1]);
  });
});

test('an async call has its arguments from the call on, whatever becomes of them', async () => {
  const table = make();
  for (const count of [5, 5000]) {
    const [rows, keys, deltas] = [rowsFrom(0, count), keysFrom(0, count), new Int32Array(count)];
    const calls = [
      table.count(),
      table.setManyAsync(rows),
      table.addMany(keys, deltas.fill(4), { field: 'hits' }),
      table.getManyAsync(keys),
      table.deleteManyAsync(keys),
    ];
    for (const memory of [rows.bytes, new Uint8Array(keys.buffer), deltas]) memory.fill(255);
    const [, , , { records }, removed] = await Promise.all(calls);
    expect([records.at(-1), removed]).toEqual([{ ...row(count - 1), hits: 4 }, count]);
  }
});

describe("an update's callback", () => {
  test('reads what came before it, and nothing that comes after', async () => {
    const table = make();
    const seen = [];
    const calls = [
      table.setAsync(row(1, 1)),
      table.updateAsync(2n, () => {
        seen.push(table.get(1n)?.version, table.getAsync(3n), table.count());
        return row(2, 1);
      }),
      table.updateAsync(1n, (old) => row(1, old.version + 1)),
      table.setAsync(row(3, 1)),
    ];
    await Promise.all(calls);
    expect(await Promise.all(seen)).toEqual([1, undefined, 1]);
    expect(versionsOf(table, keysFrom(1, 3))).toEqual([2, 1, 1]);
  });

  test('may not write to its table', async () => {
    const table = make();
    let inner;
    const updating = table.updateAsync(1n, () => {
      inner = expect(table.setAsync(row(2))).rejects.toEqual(coded('BUSY'));
      table.delete(1n);
    });
    await expect(updating).rejects.toEqual(coded('BUSY', /may read its table/));
    await inner;
  });
});

test("a user's decode may keep a view of its bytes, and a change may write to that", async () => {
  const tag = {
    size: 4,
    alignment: 1,
    decode: (view, at) => Buffer.from(view.buffer, view.byteOffset + at, 4),
    encode: (view, at, value) => new Uint8Array(view.buffer, view.byteOffset + at, 4).set(value),
  };
  const table = make({}, struct({ id: u32, tag }));
  table.setMany(['aaaa', 'bbbb'].map((text, id) => ({ id, tag: Buffer.from(text) })));
  const rows = [await table.getAsync(0), await table.getAsync(1), table.get(0), table.get(1)];
  expect(rows.map((it) => `${it.tag}`)).toEqual(['aaaa', 'bbbb', 'aaaa', 'bbbb']);

  let runs = 0;
  await table.updateAsync(0, (old) => {
    if (++runs > 1) throw new Error('It has lost a race against itself');
    old.tag.fill('x');
    return old;
  });
  expect(`${table.get(0).tag}`).toBe('xxxx');
});

test('deleteWhere takes as many rounds as it needs', async () => {
  const table = make(UNEVEN);
  table.setMany(rowsFrom(0, 3000));
  jest.replaceProperty(rounds, 'rows', 100);
  expect(await table.deleteWhere({ id: { gte: 100n } })).toBe(2900);
  jest.restoreAllMocks();
  expect(versionsOf(table, keysFrom(0, 3000))).toEqual(range(3000, (n) => Number(n < 100)));
});

test("setManyAsync takes an array's elements as they are at its place in the order", async () => {
  const table = make(UNEVEN);
  const count = 600_000; // It is more than one block.
  const array = keep(VirtualMultiArray.from(Row, rowsFrom(0, count), { cards: [host] }));
  table.setMany(rowsFrom(count - 1, 2, 9));
  array.set(7, row(0, 2));
  const setting = table.setManyAsync(array);
  array.set(count - 1, row(count - 1, 3));
  await setting;
  expect([table.size, ...versionsOf(table, [0n, 7n, BigInt(count - 1), BigInt(count)])]).toEqual([
    count,
    2,
    0,
    1,
    9,
  ]);
});

describe.each([
  ['one card', {}],
  ['uneven cards', UNEVEN],
])('the rows of one instant, on %s', (_, options) => {
  test('are saved while writes go on, and load again', async () => {
    const table = make(options);
    const [path, empty] = [pathOf('rows.npy'), pathOf('empty.npy')];
    const saves = [vma.saveNpy(table, empty), table.setManyAsync(rowsFrom(0, 5000))];
    saves.push(vma.saveNpy(table, path));
    table.deleteMany(keysFrom(0, 3000));
    table.setMany(rowsFrom(4000, 9000, 2));
    await Promise.all(saves);

    expect(keep(await vma.loadNpy(empty, { cards: [host] })).length).toBe(0);
    const saved = keep(await vma.loadNpy(path, { codec: Row, cards: [host] }));
    const again = make();
    await again.setManyAsync(saved);
    expect([saved.length, new Set(versionsOf(again, keysFrom(0, 5000)))]).toEqual([
      5000,
      new Set([1]),
    ]);
  });

  test('come in chunks that stay as they are', async () => {
    const table = make(options);
    table.setMany(rowsFrom(0, 5000));
    const chunks = [];
    for await (const chunk of table.chunks({ chunkSize: 777 })) {
      chunks.push(chunk);
      table.deleteMany(keysFrom(700 * chunks.length, 700));
    }
    expect(Math.max(...chunks.map(({ length }) => length))).toBeLessThanOrEqual(777);
    expect(chunks.flatMap((chunk) => versionsIn(chunk))).toHaveLength(5000);
    expect(new Set((await rowsIn(chunks)).map(({ id }) => id)).size).toBe(5000);
  });
});

describe('the end of a table', () => {
  test('lands its writes, rejects its reads, and frees its VRAM', async () => {
    const card = rig(host);
    const table = make({ cards: [card], shared: true });
    const other = keep(VirtualTable.attach(Row, table.share()));
    const writes = [table.setAsync(row(1)), table.updateAsync(2n, () => row(2))];
    const reads = [table.getAsync(9n), table.count(), rowsIn(table.chunks())];
    table.close();
    await Promise.all([
      ...writes,
      ...reads.map((it) => expect(it).rejects.toEqual(coded('CLOSED', /table is closed/))),
    ]);
    expect([table.closed, table.size, inspect(table)]).toEqual([true, 0, 'VirtualTable <closed>']);
    expect(() => table.get(1n)).toThrow(coded('CLOSED', /table is closed/));
    expect(other.size).toBe(2);
    other.close();
    expect(inspectCard(card).allocatedBytes).toBe(0);
  });

  test('closeAsync lets pending calls finish, and waits for no loop that is left open', async () => {
    const table = make({ maxPendingCalls: 2 });
    table.setMany(rowsFrom(0, 10));
    const chunks = table.chunks({ chunkSize: 1 })[Symbol.asyncIterator]();
    await chunks.next();
    const pending = [table.getAsync(1n), table.count()];
    await expect(table.hasAsync(1n)).rejects.toEqual(coded('BUSY', /maxPendingCalls/));
    await table.closeAsync();
    expect(await Promise.all(pending)).toEqual([row(1), 10]);
    await expect(chunks.next()).rejects.toEqual(coded('CLOSED'));
  });

  test('an aborted query lets writes go on', async () => {
    const table = make({ shared: true });
    table.setMany(rowsFrom(0, 10));
    const controller = new AbortController();
    const query = table.topK(3, { field: 'hits', signal: controller.signal });
    controller.abort(new Error('enough'));
    await expect(query).rejects.toThrow('enough');
    expect(await table.deleteAsync(1n)).toBe(true);
  });
});

test('an update whose callback is async is told so, and changes nothing', async () => {
  const table = keep(new VirtualTable(Row, { key: 'id', cards: [host] }));
  const array = keep(new vma.VirtualMultiArray(vma.bool, 2 ** 20, { cards: [host] }));
  const refusal = coded('INVALID_ARG', /change returned a promise/);
  table.setMany(rowsFrom(0, 1));
  await expect(table.updateAsync(0n, async () => undefined)).rejects.toEqual(refusal);
  await expect(array.updateAsync(0, async () => true)).rejects.toEqual(refusal);
  expect(() => array.update(0, async () => true)).toThrow(refusal);
  expect([table.size, array.get(0)]).toEqual([1, false]);
});
