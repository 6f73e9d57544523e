// The folder in which a shard's holders share their snapshots. A snapshot is two files, named by its
// sequence number: a .json with the ledger, and then a .npy with the rows, which makes it complete.
import { mkdir, readdir, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ignoring } from '../../io/refusals';
import { newId } from '../format/bytes';

const DIGITS = 16;
const FILE = /^(\d{16})\.(json|npy)$/;
/** A holder that began a snapshot longer ago than this is taken to have died. */
const WRITING_MILLIS = 10 * 60_000;

export class Folder {
  readonly path: string;

  constructor(parent: string, table: string, shard: number) {
    this.path = join(parent, `${table}-${shard}`);
  }

  /** What tells this folder from any other, under whichever path it is mounted. */
  async readId(): Promise<string | undefined> {
    const text = await readFile(join(this.path, 'id'), 'utf8').catch(ignoring('ENOENT'));
    return text ? text.trim() : undefined;
  }

  /** Of holders that start at once, one writes the id, and the others wait for it. */
  async ensureId(): Promise<string> {
    await mkdir(this.path, { recursive: true });
    const options = { flag: 'wx', flush: true };
    await writeFile(join(this.path, 'id'), `${newId()}\n`, options).catch(ignoring('EEXIST'));
    const id = await this.readId();
    if (id) return id;
    await sleep(100);
    throw new Error(`${join(this.path, 'id')} is empty`);
  }

  pathOf(sequence: number, extension: 'json' | 'npy'): string {
    return join(this.path, `${String(sequence).padStart(DIGITS, '0')}.${extension}`);
  }

  /** The complete snapshots, the newest first. */
  async list(): Promise<number[]> {
    return this.#sequencesOf('npy');
  }

  /** Whether some holder seems to be writing a snapshot that is newer than `sequence`. */
  async isBusyAfter(sequence: number): Promise<boolean> {
    const [begun] = await this.#sequencesOf('json');
    if (begun === undefined || begun <= sequence) return false;
    const stats = await stat(this.pathOf(begun, 'json')).catch(ignoring('ENOENT'));
    return !!stats && Date.now() - stats.mtimeMs < WRITING_MILLIS;
  }

  async removeBefore(sequence: number): Promise<void> {
    for (const extension of ['npy', 'json'] as const) {
      const older = (await this.#sequencesOf(extension)).filter((it) => it < sequence);
      for (const it of older) await rm(this.pathOf(it, extension), { force: true });
    }
  }

  async #sequencesOf(extension: string): Promise<number[]> {
    const matches = (await readdir(this.path)).map((name) => FILE.exec(name));
    return matches
      .flatMap((it) => (it?.[2] === extension ? Number(it[1]) : []))
      .sort((a, b) => b - a);
  }
}
