import { Call } from '../schedule/call';
import { runningTurn } from '../schedule/call-queue';
import { Latch, type Routine } from '../schedule/task';
import { Batch, type Host, type Request, type Steps } from './batch';

let seals = 0;

/**
 * A call that joins a batch takes the batch's place, ahead of the calls on other arrays that were made
 * in between. After this, none joins a batch that is open now, on any array or table.
 */
export function sealBatches(): void {
  seals++;
}

/**
 * Writes, and the reads that have to follow them, with one turn in the queue for all. It leaves as
 * soon as another call stands behind it, and else when the event loop's turn and the batch before it
 * have ended. So while a query keeps one batch waiting, all further writes make up just one more. With
 * a read in it, it doesn't wait for the batch before.
 */
export class QueuedBatch<R extends Request, S extends Steps<R>> extends Batch<R, S> {
  readonly #departure = new Latch();
  readonly #end = new Latch();
  /** The call whose callback has made this batch, if any. Only that one's calls may join. */
  readonly #parent = runningTurn();
  readonly #sealsBefore = seals;
  readonly #call: Call;
  #isFromEarlierTurn = false;
  #hasLeft = false;
  #hasReads = false;

  constructor(host: Host, steps: S, previous: QueuedBatch<R, S> | undefined) {
    super(host, steps);
    const { schedule } = host;
    const { awakeMillis } = this;
    this.#call = new Call({ array: schedule, effect: 'reads', isPart: true, awakeMillis });
    this.#call
      .run((call) => this.#travel(call))
      .catch((error) => this.failAll(error))
      .finally(() => this.#end.finish());
    schedule.makeWayForCall(); // An earlier call's callback may just have opened a batch.
    schedule.openBatch = this.#departure;

    // A callback's batch may come before the previous one, and so must not wait for it.
    const earlier = this.#parent ? undefined : previous && previous.#end;
    const depart = (): void => this.#departure.finish();
    setImmediate(() => {
      this.#isFromEarlierTurn = true;
      if (earlier && !this.#hasReads) earlier.whenOver(depart);
      else depart();
    });
  }

  /** A batch answers when its writes have landed, so a read keeps out of one that is held up. */
  get isOpenToReads(): boolean {
    return this.isOpen && !this.#isFromEarlierTurn;
  }

  get isOpen(): boolean {
    const isLast = this.host.schedule.openBatch === this.#departure;
    const hasRoom = !this.#hasLeft && !this.#call.hasHadTurn && !this.isFull;
    return isLast && hasRoom && this.#sealsBefore === seals && runningTurn() === this.#parent;
  }

  override add(request: R): void {
    super.add(request);
    if (!this.steps.noteWrites(request, this.#call)) this.#hasReads = true;
  }

  *#travel(call: Call): Routine<Promise<void>> {
    yield this.#departure;
    this.#hasLeft = true;
    const landing = yield* this.steps.takeInTurn(call, this.requests);
    // The answers may run a user's codec, which is not to happen in the queue.
    return Promise.resolve(landing).then(() => this.deliver());
  }
}
