// Makes each message count once, however often its client has sent it. The ledger changes only with
// the log, so all holders of a shard keep the same one.
import { type Envelope, isOutcome, type Outcome } from '../format/writes';

/** The most clients that a shard remembers. It is part of the format; only tests change it. */
export const ledgerLimit = { clients: 16_384 };

/** A client's last message. */
export interface Receipt {
  readonly client: string;
  readonly counter: number;
  readonly sequence: number;
  /** Undefined until it is known. */
  outcome: Outcome | undefined;
}

export interface SavedLedger {
  /** The sequence number of the last receipt that was dropped. */
  forgotten: number;
  /** The oldest first. */
  receipts: Receipt[];
}

export class Ledger {
  readonly #receipts: Map<string, Receipt>;
  #forgotten: number;

  constructor({ forgotten, receipts }: SavedLedger = { forgotten: 0, receipts: [] }) {
    this.#receipts = new Map(receipts.map((receipt) => [receipt.client, receipt]));
    this.#forgotten = forgotten;
  }

  lastOf(client: string): Receipt | undefined {
    return this.#receipts.get(client);
  }

  /**
   * Gives a new receipt, which has no outcome yet if the message's writes are to be applied. It gives
   * none for a repeat, or for a message that its client had given up on and has followed with another.
   */
  enter({ client, counter, seen }: Envelope, sequence: number): Receipt | undefined {
    const last = this.#receipts.get(client);
    if (last && counter <= last.counter) return undefined;
    // An earlier copy would lie after `seen`. If receipts from there were dropped, this may be a repeat.
    const mayRepeat = !last && seen < this.#forgotten;
    const receipt: Receipt = { client, counter, sequence, outcome: undefined };
    if (mayRepeat) receipt.outcome = 'forgotten';

    this.#receipts.delete(client);
    this.#receipts.set(client, receipt);
    if (this.#receipts.size > ledgerLimit.clients) {
      const [oldest] = this.#receipts.values();
      this.#receipts.delete(oldest.client);
      this.#forgotten = oldest.sequence;
    }
    return receipt;
  }

  save(): SavedLedger {
    return { forgotten: this.#forgotten, receipts: [...this.#receipts.values()] };
  }
}

export function isSavedLedger(value: unknown): value is SavedLedger {
  const { forgotten, receipts } = (value ?? {}) as Partial<SavedLedger>;
  const isReceipt = (it: Partial<Receipt> | null): boolean =>
    typeof it?.client === 'string' &&
    [it.counter, it.sequence].every(Number.isSafeInteger) &&
    isOutcome(it.outcome);
  return Number.isSafeInteger(forgotten) && Array.isArray(receipts) && receipts.every(isReceipt);
}
