// A plain array that allows for failures: after a write that failed, an element may hold the old
// value or the new one. The first read settles which, and later reads must agree.
const { range } = require('../support/helpers');

const keyOf = (value) => JSON.stringify(value);
const distinct = (values) => [...new Map(values.map((value) => [keyOf(value), value])).values()];

class PlainModel {
  #candidates;

  constructor(length, zero) {
    this.#candidates = range(length, () => [zero]);
  }

  /** The values that the element may hold. */
  at(index) {
    return this.#candidates[index];
  }

  /**
   * Takes [index, the values it may be given] pairs. The last of two equal indices wins, unless the
   * write has failed.
   */
  write(changes, hasFailed) {
    for (const [index, values] of changes) {
      this.#candidates[index] = hasFailed ? distinct([...this.at(index), ...values]) : values;
    }
  }

  /** Checks what a read gave. `partOf` is for a read of one field. */
  observe(indices, values, partOf = (value) => value) {
    expect(values).toHaveLength(indices.length);
    indices.forEach((index, i) => {
      const key = keyOf(values[i]);
      const matching = this.at(index).filter((value) => keyOf(partOf(value)) === key);
      if (matching.length === 0) {
        const allowed = this.at(index).map(partOf).map(keyOf).join(' or ');
        throw new Error(`Element ${index} should be ${allowed}, but is ${key}`);
      }
      this.#candidates[index] = matching;
    });
  }

  /** Checks a sum over all elements: exactly, unless a failed write has left some open. */
  observeSum(sum, numberOf) {
    const bound = (pick) =>
      this.#candidates.reduce((total, values) => total + pick(...values.map(numberOf)), 0);
    expect(sum).toBeGreaterThanOrEqual(bound(Math.min));
    expect(sum).toBeLessThanOrEqual(bound(Math.max));
  }
}

module.exports = { PlainModel };
