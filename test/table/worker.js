// A worker that does one of these to a shared table.
const { parentPort, workerData } = require('node:worker_threads');
const { vma } = require('../support/rig');
const { patience } = require('../../dist/table/rows-at-rest');
const { keysFrom, Row, rowsFrom, versionsOf } = require('./tables');

const table = vma.VirtualTable.attach(Row, workerData.handle);

const jobs = {
  /** Adds rows of its own and removes every other batch, and counts in rows 0 and 1 with the rest. */
  async grow({ first, rounds, batch }) {
    for (let round = 0; round < rounds; round++) {
      const start = first + round * batch;
      const pending = [
        table.setManyAsync(rowsFrom(start, batch)),
        table.updateAsync(0n, (row) => ({ ...row, hits: row.hits + 1 })),
        table.addMany([0n, 1n], 1, { field: 'hits' }),
      ];
      if (versionsOf(table, keysFrom(start, batch)).includes(0)) throw new Error('A row is lost');
      if (round % 2 === 1) table.deleteMany(keysFrom(start - batch, batch));
      await Promise.all(pending);
    }
  },

  /** Never ends. Between two calls, the keys from `first` on all have one version, or no row. */
  churn({ first, batch }) {
    for (let version = 1; ; version++) {
      table.setMany(rowsFrom(first, batch, version));
      if (version % 2 === 0) table.deleteMany(keysFrom(first, batch));
    }
  },

  /** Takes a hold that would outlast any test, says so through the gate, and never ends. */
  hold() {
    patience.firstMillis = 600_000;
    table.max({ field: 'hits' });
    Atomics.store(workerData.gate, 0, 1);
    Atomics.notify(workerData.gate, 0);
    Atomics.wait(workerData.gate, 1, 0);
  },

  /** Removes rows when the gate's first word is set, and then sets its second. */
  remove({ first, batch }) {
    Atomics.wait(workerData.gate, 0, 0);
    table.deleteMany(keysFrom(first, batch));
    Atomics.store(workerData.gate, 1, 1);
    Atomics.notify(workerData.gate, 1);
  },
};

parentPort.postMessage('running');
Promise.resolve(jobs[workerData.job](workerData)).then(() => table.close());
