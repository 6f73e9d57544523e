// What every source of Arrow data is to a load.
import type { Data, Field } from 'apache-arrow';

/** Some rows of some columns. */
export interface Batch {
  readonly length: number;
  readonly children: readonly Data[];
}

export interface Batches extends AsyncDisposable {
  readonly fields: readonly Field[];
  /** Undefined where they are not known before the end. */
  readonly rows: number | undefined;
  /** One pass over `wanted`, which are some of `fields`. A batch lasts until the next is asked for. */
  read(wanted: readonly Field[]): AsyncIterable<Batch> | Iterable<Batch>;
  /** False only where the column is known to have no null, at any depth, without reading it. */
  mayHaveNulls(field: Field): boolean;
}

/** From a batch of `fields` to one of the columns `wanted`. */
export function picker(fields: readonly Field[], wanted: readonly Field[]): (all: Batch) => Batch {
  const byField = new Map(fields.map((field, position) => [field, position]));
  const positions = wanted.map((field) => byField.get(field) as number);
  return ({ length, children }) => ({ length, children: positions.map((it) => children[it]) });
}
