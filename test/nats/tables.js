// The rows that these suites use, and tables of them whose holders run in this process.
const { jetstreamManager } = require('@nats-io/jetstream');
const {
  arrayOf,
  enumOf,
  f32,
  f64,
  i64,
  nullable,
  struct,
  u32,
  u64,
  utf8,
  VirtualTable,
} = require('../../dist');
const { connectTable, serveTable } = require('../../dist/nats');
const restore = require('../../dist/nats/holder/restore');
const { range } = require('../support/helpers');
const { host, mainCard, isLong } = require('../support/setups');
const { startNats } = require('./servers');

const User = struct({
  id: u64,
  views: u32,
  balance: i64,
  town: utf8(6),
  plan: enumOf(['pro', 'free', 'basic']),
  score: nullable(f64),
  taste: arrayOf(f32, 3),
});

function user(id, fields) {
  const rest = { views: 0, balance: 0n, town: '', plan: 'free', score: null };
  return { id: BigInt(id), ...rest, taste: Float32Array.of(1, 0, 0), ...fields };
}

/** Compiling kernels would take most of a short run's time. */
const cards = [isLong ? mainCard : host];

async function allRows(table, options) {
  const rows = [];
  for await (const records of table.chunks(options)) rows.push(...records);
  return rows.sort((a, b) => (a.id < b.id ? -1 : 1));
}

/**
 * Starts a server for the suite. Its messages are small, so that little data takes many. Gives a
 * function that names a new table, whose holders and clients end with the test.
 */
function withServer(settings = { max_payload: 8192 }) {
  const open = [];
  let nats;
  let connection;
  let tables = 0;
  beforeAll(async () => {
    nats = await startNats(1, settings);
    connection = await nats.connect();
  });
  afterEach(async () => {
    jest.restoreAllMocks();
    for (const close of open.splice(0).reverse()) await close();
  });
  afterAll(() => nats.stop());

  return function newTable({ codec = User, key = 'id', shards = 1, ...common } = {}) {
    const shape = { name: `table-${++tables}`, codec, key };
    const table = {
      nats,
      connection,
      shape,
      async serve(options, through = connection) {
        const holder = await serveTable(through, {
          ...shape,
          capacity: 10_000,
          shards,
          cards,
          ...common,
          ...options,
        });
        open.push(() => holder.close());
        return holder;
      },
      async connect(options, through = connection) {
        const client = await connectTable(through, { ...shape, ...options });
        open.push(() => client.closeAsync());
        return client;
      },
      /** One holder for each shard, and a client. */
      async start(options) {
        table.holders = await Promise.all(range(shards, (shard) => table.serve({ shard })));
        return table.connect(options);
      },
      async logState(shard = 0) {
        const { streams } = await jetstreamManager(connection);
        return (await streams.info(`vma_${shape.name}_${shard}`)).state;
      },
    };
    return table;
  };
}

/** Gives the list of the local tables that holders make from now on. */
function watchTables() {
  const spy = jest.spyOn(restore, 'newTable');
  return () => spy.mock.results.map(({ value }) => value);
}

/** Gives the list of the holders' warnings from now on, which are then not printed. */
function watchWarnings() {
  const warnings = [];
  jest.spyOn(process, 'emitWarning').mockImplementation((message) => warnings.push(message));
  return warnings;
}

/** The next such call on a holder's table waits until the function that this gives is called. */
function holdBack(method) {
  const original = VirtualTable.prototype[method];
  let release;
  const released = new Promise((resolve) => (release = resolve));
  jest.spyOn(VirtualTable.prototype, method).mockImplementationOnce(async function (...args) {
    await released;
    return original.apply(this, args);
  });
  return release;
}

module.exports = { User, allRows, cards, holdBack, user, watchTables, watchWarnings, withServer };
