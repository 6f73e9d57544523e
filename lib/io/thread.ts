// A worker thread for a WebAssembly library. There its work doesn't hold up the event loop, a crash
// on damaged data harms nothing else, and its memory, which only ever grows, ends with the thread.
import { parentPort, Worker } from 'node:worker_threads';
import { codedError, type ErrorCode, isCodedError } from '../errors';
import { onAbort } from '../util/on-abort';

/** What a thread offers: functions of one argument. */
type Service = Record<string, (argument: never) => unknown>;

interface Request {
  name: string;
  argument: unknown;
}

type Reply = { result: unknown } | { message: string; code: ErrorCode | undefined };

/**
 * No thread comes near this. But V8 makes a full collection whenever WebAssembly's memory grows
 * while that memory is over half of the heap's limit, and it may reach 4 GiB.
 */
const RESOURCE_LIMITS = { maxOldGenerationSizeMb: 16_384 };

/** Starts at its first call. Calls run one after another, in the order made. */
export class Thread<S extends Service> implements AsyncDisposable {
  readonly #file: string;
  readonly #waiting: { resolve(result: never): void; reject(reason: unknown): void }[] = [];
  readonly #stopListening: (() => void) | undefined;
  #worker: Worker | undefined;
  #failure: { reason: unknown } | undefined;

  /** `file` calls `serve`. Once `signal` aborts, every call rejects with its reason. */
  constructor(file: string, signal: AbortSignal | undefined) {
    this.#file = file;
    if (signal?.aborted) this.#fail(signal.reason);
    else this.#stopListening = signal && onAbort(signal, () => this.#fail(signal.reason));
  }

  call<N extends keyof S & string>(
    name: N,
    argument: Parameters<S[N]>[0],
  ): Promise<Awaited<ReturnType<S[N]>>> {
    return new Promise((resolve, reject) => {
      if (this.#failure) return reject(this.#failure.reason);
      this.#worker ??= this.#start();
      this.#worker.postMessage({ name, argument } satisfies Request);
      this.#waiting.push({ resolve, reject });
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#stopListening?.();
    this.#fail(codedError('ERR_VMA_CLOSED', 'The thread has been stopped'));
    await this.#worker?.terminate();
  }

  #start(): Worker {
    // The program's own flags may not suit a worker, and the libraries print what they also throw.
    const options = { execArgv: [], stdout: true, stderr: true, resourceLimits: RESOURCE_LIMITS };
    const worker = new Worker(this.#file, options);
    worker.on('error', (error) => this.#fail(new Error(messageOf(error), { cause: error })));
    worker.on('exit', () => this.#fail(new Error('its thread has ended')));
    worker.on('message', (reply: Reply) => {
      const call = this.#waiting.shift();
      if ('result' in reply) call?.resolve(reply.result as never);
      else if (reply.code) call?.reject(codedError(reply.code, reply.message));
      else call?.reject(new Error(reply.message));
    });
    return worker;
  }

  #fail(reason: unknown): void {
    this.#failure ??= { reason };
    for (const call of this.#waiting.splice(0)) call.reject(this.#failure.reason);
  }
}

/** The thread's side. A result that is an ArrayBuffer is moved, not copied. */
export function serve(service: Service): void {
  async function answer({ name, argument }: Request): Promise<void> {
    try {
      const result = await service[name](argument as never);
      const moved = result instanceof ArrayBuffer ? [result] : [];
      parentPort?.postMessage({ result } satisfies Reply, moved);
    } catch (error) {
      const message = messageOf(error);
      const code = isCodedError(error) ? error.code : undefined;
      parentPort?.postMessage({ message, code } satisfies Reply);
    }
  }

  let last = Promise.resolve();
  parentPort?.on('message', (request: Request) => {
    last = last.then(() => answer(request));
  });
}

/** WebAssembly that gives up says only "unreachable". */
function messageOf(error: unknown): string {
  const { name, message = String(error) } = Object(error) as Partial<Error>;
  return name === 'RuntimeError' ? 'the library stopped at a size or index out of bounds' : message;
}
