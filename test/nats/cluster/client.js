// A client's process. It writes and checks what it reads until it is told to stop, and dies of any error.
const assert = require('node:assert');
const { setTimeout: sleep } = require('node:timers/promises');
const { connectTable } = require('../../../dist/nats');
const { range, seededRandom } = require('../../support/helpers');
const { connectTo } = require('../servers');
const { shape, SHARED_KEYS } = require('./shape');

const { urls, number, seed, pause } = JSON.parse(process.argv[2]);
const random = seededRandom(seed + number);
const shared = range(SHARED_KEYS);
const own = shared.map((id) => id + SHARED_KEYS * (number + 1));
/** Of the writes that have resolved. */
const done = { rounds: 0, updated: shared.map(() => 0) };
let slowestRead = 0;
let isStopping = false;

async function write(table) {
  while (!isStopping) {
    const round = done.rounds + 1;
    const id = random.pick(shared);
    const bump = (row = { id, added: 0, updated: 0 }) => ({ ...row, updated: row.updated + 1 });
    const [, , deleted] = await Promise.all([
      table.addMany(shared, 1, { field: 'added' }),
      table.updateAsync(id, bump),
      table.deleteManyAsync(own),
      table.setManyAsync(own.map((key) => ({ id: key, added: round, updated: 0 }))),
    ]);
    assert.equal(deleted, round === 1 ? 0 : own.length);
    const { records } = await table.getManyAsync(own);
    assert.deepEqual(
      records.toArray().map(({ added }) => added),
      own.map(() => round),
    );
    done.rounds++;
    done.updated[id]++;
    await sleep(pause);
  }
}

/** Through a client of its own, which waits for no writes. A counter never goes back. */
async function read(table) {
  let before = shared.map(() => 0);
  while (!isStopping) {
    const start = performance.now();
    const now = (await table.getManyAsync(shared)).records.toArray().map(({ added }) => added);
    slowestRead = Math.max(slowestRead, performance.now() - start);
    assert(
      now.every((added, id) => added >= before[id]),
      `${now} comes after ${before}`,
    );
    before = now;
    await sleep(pause);
  }
}

async function main() {
  const connection = await connectTo(urls);
  const [writer, reader] = await Promise.all(
    range(2, () => connectTable(connection, { ...shape, timeout: 120_000 })),
  );
  const running = Promise.all([write(writer), read(reader)]);
  process.on('message', async (request) => {
    isStopping = request === 'stop';
    if (isStopping) await running;
    process.send({ ...done, slowestRead });
    slowestRead = 0;
  });
  process.send('started');
}

process.on('disconnect', () => process.exit());
void main();
