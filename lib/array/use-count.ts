/** How many uses of something are going on, and what is to be done when the last has ended. */
export class UseCount {
  #count = 0;
  #whenUnused: (() => void) | undefined;

  get isInUse(): boolean {
    return this.#count > 0;
  }

  begin(): void {
    this.#count++;
  }

  end(): void {
    if (--this.#count > 0) return;
    const action = this.#whenUnused;
    this.#whenUnused = undefined;
    action?.();
  }

  /** For something in use. It takes the place of an earlier action. */
  whenUnused(action: () => void): void {
    this.#whenUnused = action;
  }
}
