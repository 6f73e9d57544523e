import type { Span } from '../../checks';
import type { ScalarField } from '../../job/fields';
import type { Sample } from '../../job/programs/samples';

/** The sample's bytes as a stable sort of `span` should leave them. */
export function sortedBytes(
  sample: Sample,
  field: ScalarField,
  { start, count }: Span,
  descending: boolean,
): Uint8Array {
  // A sample has few different values, so its elements are dealt into a list for each.
  const indicesByValue = new Map<number | bigint | boolean, number[]>();
  for (let index = start; index < start + count; index++) {
    const value = sample.valueAt(field, index);
    const indices = indicesByValue.get(value) ?? [];
    indicesByValue.set(value, indices);
    indices.push(index);
  }
  const order = [...indicesByValue]
    .sort(([a], [b]) => (a < b === descending ? 1 : -1))
    .flatMap(([, indices]) => indices);

  const { bytes, elementBytes } = sample;
  const sorted = bytes.slice();
  let at = start * elementBytes;
  for (const index of order) {
    for (let n = 0; n < elementBytes; n++) sorted[at++] = bytes[index * elementBytes + n];
  }
  return sorted;
}
