// The sync calls on one key.
import type { Codec } from '../codec/codec';
import { decoderOf } from '../codec/decoder';
import { atOffset } from '../codec/definition';
import { allocateScratch, bytesOf } from '../codec/memory';
import { within } from '../codec/misfit';
import { storerOf } from '../codec/store';
import type { TableCore } from './core';
import { encodeKey } from './key';

/** Room for one call's key and row. */
export class Scratch {
  readonly keyView: DataView;
  readonly key: Uint8Array;
  readonly rowView: DataView;
  readonly row: Uint8Array;
  readonly found = bytesOf('found', allocateScratch(1));

  constructor(keyBytes: number, rowBytes: number) {
    this.keyView = allocateScratch(keyBytes);
    this.key = bytesOf('key', this.keyView);
    this.rowView = allocateScratch(rowBytes);
    this.row = bytesOf('row', this.rowView);
  }
}

export class SingleRows<T> {
  readonly #core: TableCore<T>;
  readonly #decode: Codec<T>['decode'];
  /** A call takes it away. A row's getters, and the callbacks that it waits for, may make calls too. */
  #spare: Scratch | undefined;

  constructor(core: TableCore<T>) {
    this.#core = core;
    this.#decode = decoderOf(core.codec);
  }

  get(key: unknown): T | undefined {
    const scratch = this.withKey(key);
    const isFound = this.#lookUp(scratch, scratch.row);
    const row = isFound ? this.#decode(scratch.rowView, 0) : undefined;
    this.giveBack(scratch);
    return row;
  }

  has(key: unknown): boolean {
    const scratch = this.withKey(key);
    const isFound = this.#lookUp(scratch, undefined);
    this.giveBack(scratch);
    return isFound;
  }

  set(row: T): void {
    const core = this.#core;
    core.checkWritable();
    const scratch = this.withRow(row);
    core.schedule.admit(true);
    core.addon.putRows(core.handle, scratch.row);
    this.giveBack(scratch);
  }

  delete(key: unknown): boolean {
    const core = this.#core;
    core.checkWritable();
    const scratch = this.withKey(key);
    core.schedule.admit(true);
    const removed = core.addon.removeKeys(core.handle, scratch.key);
    this.giveBack(scratch);
    return removed > 0;
  }

  /** These two encode a user's value. */
  withKey(key: unknown): Scratch {
    const scratch = this.#take();
    encodeKey(this.#core.key, scratch.keyView, key);
    return scratch;
  }

  withRow(row: T): Scratch {
    const scratch = this.#take();
    try {
      storerOf(this.#core.codec)(scratch.rowView, atOffset, 0, row);
    } catch (error) {
      throw within(error, '', 'row');
    }
    return scratch;
  }

  giveBack(scratch: Scratch): void {
    this.#spare = scratch;
  }

  #take(): Scratch {
    const { key, codec } = this.#core;
    this.#core.checkOpen();
    const scratch = this.#spare ?? new Scratch(key.size, codec.size);
    this.#spare = undefined;
    return scratch;
  }

  #lookUp({ key, found }: Scratch, target: Uint8Array | undefined): boolean {
    const core = this.#core;
    core.schedule.admit(false, core.tagsToRead(key));
    core.lookUpNow(key, found, target);
    return found[0] === 1;
  }
}
