// The table's own model test, on a remote table.
const { range } = require('../support/helpers');
const { SEED } = require('../support/seed');
const { isLong } = require('../support/setups');
const { play, SHAPES } = require('../table/model');
const { describeWithNats } = require('./servers');
const { withServer } = require('./tables');

const RUNS = Number(process.env.MODEL_RUNS ?? (isLong ? 4 : 1));

describeWithNats('a remote table', () => {
  const newTable = withServer();

  test.each([
    ['u64', 2],
    ['text', 3],
    ['i8', 1],
    ['bytes', 2],
  ])('behaves like a Map, with %s keys in %d shards of two holders', async (name, shards) => {
    const shape = SHAPES[name];
    const table = newTable({ codec: shape.codec, shards, capacity: shape.keys });
    const client = await table.start({ timeout: 120_000 });
    await Promise.all(range(shards, (shard) => table.serve({ shard })));
    for (let run = 0; run < RUNS; run++) await play(client, SEED + run, { shape, asyncOnly: true });
  });
});
