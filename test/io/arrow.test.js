const fs = require('node:fs');
const { join } = require('node:path');
const { gunzipSync } = require('node:zlib');
const arrow = require('apache-arrow');
const { closing, coded, range, seededRandom, temporaryFolder } = require('../support/helpers');
const { vma } = require('../support/rig');
const { host, mainCard } = require('../support/setups');
const { KINDS, describeSamples, untyped } = require('./values');
const { fromArrow, loadArrow, saveArrow, toArrow } = require('../../dist/io/arrow');

const { VirtualMultiArray, Records, f32, f64, i64, struct, utf8 } = vma;
const keep = closing();
const pathOf = temporaryFolder();
const cards = [mainCard];
const rowsOf = async (loading) => untyped(keep(await loading));

describe.each(['file', 'stream'])('a round trip through a %s', (format) => {
  test.each(KINDS)('of %s', async (_, codec, rowOf) => {
    for (const length of [0, codec.size > 20 ? 30_000 : 9]) {
      const array = keep(VirtualMultiArray.from(codec, range(length, rowOf), { cards }));
      await saveArrow(array, pathOf('trip.arrow'), { format });
      expect(arrow.tableFromIPC(fs.readFileSync(pathOf('trip.arrow'))).numRows).toBe(length);
      const loaded = keep(await loadArrow(pathOf('trip.arrow'), { cards, codec }));
      expect(Buffer.compare(loaded.read(0, length).bytes, array.read(0, length).bytes)).toBe(0);
    }
  });
});

test("toArrow's table has the values, and a slice of it loads", async () => {
  const [, codec, rowOf] = KINDS[0];
  const table = toArrow(Records.from(codec, range(20, rowOf)));
  expect(untyped(table.get(4).toJSON())).toMatchObject({ größe: 4 / 3, name: 'añb', half: 1 });
  expect(await rowsOf(fromArrow(table.slice(11, 17), { cards }))).toEqual(
    untyped(range(20, rowOf).slice(11, 17)),
  );
});

describe('columns and nulls', () => {
  const point = new arrow.Struct([new arrow.Field('x', new arrow.Float32(), true)]);
  const table = new arrow.Table({
    id: arrow.vectorFromArray([1n, null, 3n], new arrow.Int64()),
    fare: arrow.vectorFromArray([1.5, 2.5, 3.5]),
    city: arrow.vectorFromArray(['Köln', 'Ulm', null]),
    pos: arrow.vectorFromArray([{ x: null }, { x: 2 }, null], point),
    stops: arrow.vectorFromArray(
      [[1], [], [2, 3]],
      new arrow.List(new arrow.Field('', new arrow.Int8())),
    ),
  });
  const load = (options) => rowsOf(fromArrow(table, { cards, ...options }));

  test('nullAs gives a value for a column, or for all', async () => {
    const nullAs = { id: -1, city: '?', 'pos.x': NaN, pos: { x: 9 } };
    expect(await load({ columns: ['city', 'pos', 'id'], nullAs })).toEqual([
      { city: 'Köln', pos: { x: NaN }, id: 1n },
      { city: 'Ulm', pos: { x: 2 }, id: -1n },
      { city: '?', pos: { x: 9 }, id: 3n },
    ]);
    const filled = await load({ columns: ['id', 'pos'], nullAs: 7 });
    expect(filled.map(({ id, pos }) => [id, pos.x])).toEqual([
      [1n, 7],
      [7n, 2],
      [3n, 7],
    ]);
  });

  test('a codec picks its own columns', async () => {
    expect(await load({ codec: struct({ fare: f64 }) })).toEqual(
      range(3, (i) => ({ fare: i + 1.5 })),
    );
    expect(await load({ codec: f64, columns: ['fare'], length: 4 })).toEqual([1.5, 2.5, 3.5, 0]);
  });

  test.each([
    [{}, 'UNSUPPORTED', /'stops'.*List/],
    [{ codec: struct({ id: i64 }) }, 'UNSUPPORTED', /'id' has nulls/],
    [{ codec: struct({ pos: struct({ x: f32 }) }) }, 'UNSUPPORTED', /'pos\.x' has nulls/],
    [{ columns: ['id'], nullAs: 0.5 }, 'INVALID_ARG', /nullAs.*'id'/],
    [{ columns: ['fare'], nullAs: { fair: 0 } }, 'INVALID_ARG', /'fair'/],
    [{ columns: ['fair'] }, 'INVALID_ARG', /'fair'/],
    [{ codec: f64 }, 'INVALID_ARG', /columns/],
    [{ codec: struct({ fare: f32 }) }, 'FILE_FORMAT', /'fare' is Float64/],
    [{ codec: struct({ city: utf8(4) }), nullAs: '' }, 'FILE_FORMAT', /'city'.*utf8\(4\)/],
  ])('%j is refused', (options, code, message) =>
    expect(load(options)).rejects.toEqual(coded(code, message)),
  );
});

test.each(['file', 'stream'])('a damaged %s loads or gets a coded refusal', async (format) => {
  const table = new arrow.Table({
    n: arrow.vectorFromArray([1, null, 3]),
    word: arrow.vectorFromArray(['a', 'bb', 'a']),
  });
  const whole = arrow.tableToIPC(table, format);
  const load = (bytes) => {
    fs.writeFileSync(pathOf('bad.arrow'), bytes);
    return loadArrow(pathOf('bad.arrow'), { cards: [host], nullAs: { n: 0 } });
  };
  for (const size of [0, 5, 100, whole.length - 20]) {
    await expect(load(whole.subarray(0, size))).rejects.toEqual(coded('FILE_FORMAT', /short/));
  }
  const random = seededRandom(4);
  for (let round = 0; round < 400; round++) {
    const bytes = whole.slice();
    bytes[random.below(bytes.length)] = random.pick([0, 1, 7, 128, 255]);
    const outcome = await load(bytes).then(
      (array) => array.close() ?? 'loaded',
      (error) => error.code ?? error.stack,
    );
    expect(outcome).toMatch(/^(loaded|ERR_VMA_\w+)$/);
  }
});

describeSamples('arrow', (folder) => {
  const truthOf = (name) =>
    JSON.parse(gunzipSync(fs.readFileSync(join(folder, `${name}.json.gz`))));
  const isWide = ({ name, bitWidth, unit }) =>
    bitWidth === 64 || name === 'timestamp' || (name === 'date' && unit !== 'DAY');

  /** The right values of one column, where a null is what `standIn` gives. */
  function valuesOf(truth, field, column) {
    const { type, children, dictionary } = field;
    const valueAt = (row) => {
      if (!column.VALIDITY[row]) return standIn(field);
      const raw = column.DATA?.[row];
      const inner = () => children.map((child, i) => valuesOf(truth, child, column.children[i]));
      if (dictionary) {
        const { data } = truth.dictionaries.find(({ id }) => id === dictionary.id);
        return valuesOf(truth, { type, children }, data.columns[0])[raw];
      }
      if (type.name === 'fixedsizelist')
        return inner()[0]
          .slice(row * type.listSize)
          .slice(0, type.listSize);
      if (type.name === 'struct')
        return Object.fromEntries(inner().map((it, i) => [children[i].name, it[row]]));
      if (type.name === 'fixedsizebinary') return [...Buffer.from(raw, 'hex')];
      if (type.precision === 'SINGLE') return Math.fround(raw);
      return isWide(type) ? BigInt(raw) : raw;
    };
    return range(column.count, valueAt);
  }

  function standIn({ type, children }) {
    if (type.name === 'struct')
      return Object.fromEntries(children.map((it) => [it.name, standIn(it)]));
    if (type.name === 'fixedsizelist') return range(type.listSize, () => standIn(children[0]));
    if (type.name === 'fixedsizebinary') return range(type.byteWidth, () => 1);
    return { bool: true, utf8: '?' }[type.name] ?? (isWide(type) ? 1n : 1);
  }

  function nullAsFor(field, path = field.name) {
    const { type, children } = field;
    if (type.name === 'struct')
      return children.flatMap((it) => nullAsFor(it, `${path}.${it.name}`));
    if (type.name === 'fixedsizelist') return nullAsFor(children[0], path);
    return [
      [path, type.name === 'fixedsizebinary' ? Uint8Array.from(standIn(field)) : standIn(field)],
    ];
  }

  describe.each(['arrow_file', 'stream'])('as %s', (extension) => {
    const load = (name, options) =>
      loadArrow(join(folder, `${name}.${extension}`), { cards, ...options });

    test.each(['primitive', 'primitive_zerolength', 'datetime', 'dictionary', 'nested'])(
      '%s',
      async (kind) => {
        const name = `cpp-21.0.0_${kind}`;
        const truth = truthOf(name);
        for (const [position, field] of truth.schema.fields.entries()) {
          const loading = load(name, {
            columns: [field.name],
            nullAs: Object.fromEntries(nullAsFor(field)),
          });
          if (['list', 'binary'].includes(field.type.name)) {
            await expect(loading).rejects.toEqual(coded('UNSUPPORTED', new RegExp(field.name)));
            continue;
          }
          const expected = truth.batches.flatMap(({ columns }) =>
            valuesOf(truth, field, columns[position]),
          );
          expect(await rowsOf(loading)).toEqual(expected.map((value) => ({ [field.name]: value })));
        }
      },
    );

    test.each(['2.0.0-compression_lz4', '2.0.0-compression_zstd'])('%s', async (name) => {
      const truth = truthOf(name);
      const { fields } = truth.schema;
      const nullAs = Object.fromEntries(fields.flatMap((field) => nullAsFor(field)));
      const rows = await rowsOf(load(name, { nullAs }));
      for (const [position, field] of fields.entries()) {
        expect(rows.map((row) => row[field.name])).toEqual(
          truth.batches.flatMap(({ columns }) => valuesOf(truth, field, columns[position])),
        );
      }
    });

    test('big-endian data is refused by name', () =>
      expect(load('1.0.0-bigendian_primitive')).rejects.toEqual(
        coded('UNSUPPORTED', /big-endian/),
      ));
  });
});
