// The benchmark's own NATS server, on loopback, and its holders.
import { type ChildProcess, fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import type { HolderSettings } from './holder';

export async function startServer(): Promise<{ url: string } & AsyncDisposable> {
  const folder = mkdtempSync(join(tmpdir(), 'vma-bench-'));
  const args = ['--jetstream', '--store_dir', folder, '--addr', '127.0.0.1', '--port', '-1'];
  const env = { ...process.env, PATH: `${process.env.PATH}${delimiter}/usr/sbin` };
  const server = spawn('nats-server', args, { env, stdio: ['ignore', 'ignore', 'pipe'] });
  let log = '';
  const address = await new Promise<string>((resolve, reject) => {
    server.once('error', (cause) => reject(new Error('Install nats-server', { cause })));
    server.once('exit', () => reject(new Error(`nats-server has ended:\n${log}`)));
    server.stderr.on('data', (text) => {
      const found = /client connections on (\S+)\n[^]*Server is ready/.exec((log += text));
      if (found) resolve(found[1]);
    });
  });
  return {
    url: `nats://${address}`,
    async [Symbol.asyncDispose]() {
      await end(server);
      rmSync(folder, { recursive: true });
    },
  };
}

/** One for each shard. */
export async function startHolders(
  settings: Omit<HolderSettings, 'shard'>,
): Promise<{ card: string } & AsyncDisposable> {
  const holders = Array.from({ length: settings.shards }, (_, shard) =>
    fork(join(__dirname, 'holder.js'), [JSON.stringify({ ...settings, shard })]),
  );
  const serving = (holder: ChildProcess): Promise<string> =>
    new Promise((resolve, reject) => {
      holder.once('message', resolve).once('exit', () => reject(new Error('A holder has ended')));
    });
  const stop = async (): Promise<void> => void (await Promise.all(holders.map(end)));
  try {
    const [card] = await Promise.all(holders.map(serving));
    return { card, [Symbol.asyncDispose]: stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function end(child: ChildProcess): Promise<void> {
  if (child.kill()) await once(child, 'exit');
}
