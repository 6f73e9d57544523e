// A holder's process. It says when it serves, and sends its own table's rows when it is asked.
const { serveTable } = require('../../../dist/nats');
const restore = require('../../../dist/nats/holder/restore');
const { snapshotPolicy } = require('../../../dist/nats/holder/snapshots');
const { connectTo } = require('../servers');
const { shape } = require('./shape');

const { urls, ...options } = JSON.parse(process.argv[2]);
snapshotPolicy.minLogBytes = 32 * 1024;

const { newTable } = restore;
let table;
restore.newTable = (settings) => (table = newTable(settings));

process.on('disconnect', () => process.exit());
process.on('message', async () => {
  const rows = [];
  for await (const records of table.chunks()) rows.push(...records);
  process.send(rows.sort((a, b) => a.id - b.id));
});

async function serve(connection) {
  try {
    await serveTable(connection, { ...shape, ...options });
    process.send('serving');
  } catch (error) {
    if (error.code !== 'ERR_VMA_UNAVAILABLE') throw error;
    await serve(connection);
  }
}

void connectTo(urls).then(serve);
