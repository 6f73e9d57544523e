// A command's result goes to stdout, as text or as JSON. Its progress goes to stderr.

/** How often progress is redrawn on a terminal, and how often it adds a line to a log. */
const TERMINAL_MILLIS = 100;
const LOG_MILLIS = 5000;

export class Output {
  readonly isJson: boolean;
  #progressAt = performance.now();
  #progressShown = false;

  constructor(json: boolean) {
    this.isJson = json;
  }

  /** Part of the result for people; left out under --json. */
  text(text = ''): void {
    if (this.isJson) return;
    this.endProgress();
    console.log(text);
  }

  /** The whole result for programs; printed only under --json. */
  data(value: unknown): void {
    if (!this.isJson) return;
    this.endProgress();
    console.log(JSON.stringify(value, null, 2));
  }

  /** Says what is going on. Cheap enough to call at every step of a long loop. */
  progress(activity: string, fraction?: number): void {
    const { stderr } = process;
    const now = performance.now();
    const pause = stderr.isTTY ? (fraction === undefined ? 0 : TERMINAL_MILLIS) : LOG_MILLIS;
    if (now - this.#progressAt < pause) return;
    this.#progressAt = now;

    const line = `${activity}…${fraction === undefined ? '' : ` ${Math.floor(fraction * 100)}%`}`;
    if (stderr.isTTY) {
      stderr.write(`\r\x1b[K${line.slice(0, stderr.columns - 1)}`);
      this.#progressShown = true;
    } else {
      stderr.write(`${line}\n`);
    }
  }

  endProgress(): void {
    if (this.#progressShown) process.stderr.write('\r\x1b[K');
    this.#progressShown = false;
  }
}
