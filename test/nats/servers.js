// Real NATS servers on loopback, each with a port and a folder of its own.
const { spawn } = require('node:child_process');
const { randomInt, randomUUID } = require('node:crypto');
const { once } = require('node:events');
const fs = require('node:fs');
const { createServer } = require('node:net');
const { tmpdir } = require('node:os');
const { delimiter, join } = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');
const { connect } = require('@nats-io/transport-node');
const { isEmulated } = require('../support/system');

const ADVICE = 'install it, on Debian or Ubuntu with `apt-get install nats-server`';
/** Debian puts it in /usr/sbin, which only root has on the PATH. */
const program = [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin']
  .map((folder) => join(folder, 'nats-server'))
  .find((path) => !isEmulated && fs.existsSync(path));

/** For calls that are meant to time out. What is meant to answer does so, even on a busy machine. */
const SHORT_TIMEOUT = 3000;

/** Declares a suite that needs the server. */
function describeWithNats(title, suite) {
  if (program) return describe(title, suite);
  if (process.env.VMA_TEST_STRICT === '1') throw new Error(`nats-server is required: ${ADVICE}`);
  return describe.skip(`${title} (needs nats-server: ${ADVICE})`, suite);
}

/** Below the ports that the system hands out, so that nobody gets it while its server is down. */
async function freePort() {
  for (;;) {
    const port = randomInt(10_000, 32_000);
    const listener = createServer().listen(port, '127.0.0.1');
    const isFree = await once(listener, 'listening').then(
      () => true,
      () => false,
    );
    if (isFree) return new Promise((resolve) => listener.close(() => resolve(port)));
  }
}

class Server {
  #config;
  #child;

  constructor(folder, name, port, settings) {
    this.name = name;
    this.url = `nats://127.0.0.1:${port}`;
    this.#config = join(folder, `${name}.conf`);
    const jetstream = { store_dir: join(folder, name) };
    const config = { server_name: name, listen: `127.0.0.1:${port}`, jetstream, ...settings };
    fs.writeFileSync(this.#config, JSON.stringify(config));
  }

  async start() {
    const child = spawn(program, ['--config', this.#config], {
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    this.#child = child;
    let log = '';
    await new Promise((resolve, reject) => {
      child.stderr.on('data', (text) => {
        log = (log + text).slice(-4000);
        if (log.includes('Server is ready')) resolve();
      });
      child.once('exit', () => reject(new Error(`nats-server has ended:\n${log}`)));
    });
  }

  kill() {
    return kill(this.#child);
  }
}

async function kill(child, signal = 'SIGKILL') {
  if (child?.kill(signal)) await once(child, 'exit');
}

/** One server, or a cluster of several. `settings` go into each one's configuration. */
async function startNats(count = 1, settings = {}) {
  const folder = fs.mkdtempSync(join(tmpdir(), 'vma-nats-'));
  const ports = new Set();
  while (ports.size < 2 * count) ports.add(await freePort());
  const [clientPorts, routePorts] = [[...ports].slice(0, count), [...ports].slice(count)];
  const routes = routePorts.map((port) => `nats://127.0.0.1:${port}`);
  const name = randomUUID();
  const servers = clientPorts.map((port, n) => {
    const cluster = count > 1 ? { name, listen: `127.0.0.1:${routePorts[n]}`, routes } : undefined;
    return new Server(folder, `n${n}`, port, { cluster, ...settings });
  });
  const urls = servers.map(({ url }) => url);
  const connections = [];
  const nats = {
    servers,
    urls,
    async connect(options) {
      const connection = await connectTo(urls, options);
      connections.push(connection);
      return connection;
    },
    async stop() {
      await Promise.all(connections.map((connection) => connection.close()));
      await Promise.all(servers.map((server) => server.kill()));
      fs.rmSync(folder, { recursive: true, force: true });
    },
  };
  try {
    await Promise.all(servers.map((server) => server.start()));
  } catch (error) {
    await nats.stop();
    throw error;
  }
  return nats;
}

function connectTo(urls, options) {
  const patience = { maxReconnectAttempts: -1, reconnectTimeWait: 100, waitOnFirstConnect: true };
  return connect({ servers: urls, ignoreClusterUpdates: true, ...patience, ...options });
}

/** Waits until `check` gives something true, and gives that. */
async function until(check, millis = 30_000) {
  const deadline = performance.now() + millis;
  for (;;) {
    const result = await check();
    if (result) return result;
    if (performance.now() > deadline) throw new Error(`This never held: ${check}`);
    await sleep(20);
  }
}

module.exports = {
  connectTo,
  describeWithNats,
  hasNats: Boolean(program),
  kill,
  SHORT_TIMEOUT,
  startNats,
  until,
};
