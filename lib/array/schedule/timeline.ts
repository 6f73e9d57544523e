/** A place in a timeline. Of two places, the one with the lower label is the earlier. */
export interface Place {
  label: number;
  previous: Place | undefined;
  next: Place | undefined;
}

const SPACING = 1024;

/**
 * A list in which a place can be inserted anywhere, and any two compare at once. Labels change, but
 * never their order. This is Dietz and Sleator's order maintenance: O(log n) for each insertion.
 */
export class Timeline {
  readonly #start: Place = { label: 0, previous: undefined, next: undefined };
  #last = this.#start;

  /** Without `next`, the new place is the last. */
  insertBefore(next: Place | undefined): Place {
    const previous = next?.previous ?? this.#last;
    if (next && next.label - previous.label < 2) spreadAfter(previous);
    const label = next ? Math.floor((previous.label + next.label) / 2) : previous.label + SPACING;
    const place = { label, previous, next };
    this.#link(previous, place);
    this.#link(place, next);
    return place;
  }

  remove(place: Place): void {
    this.#link(place.previous as Place, place.next);
    place.previous = place.next = undefined;
  }

  #link(earlier: Place, later: Place | undefined): void {
    earlier.next = later;
    if (later) later.previous = earlier;
    else this.#last = earlier;
  }
}

/** Finds the nearest run after `first` that has room to spare, and spaces its places evenly. */
function spreadAfter(first: Place): void {
  let gaps = 1;
  let end = first.next;
  for (; end && end.label - first.label <= gaps * gaps; end = end.next) gaps++;
  const spacing = end ? Math.floor((end.label - first.label) / gaps) : Math.max(gaps, SPACING);
  let { label } = first;
  for (let place = first.next; place && place !== end; place = place.next) {
    label += spacing;
    place.label = label;
  }
}
