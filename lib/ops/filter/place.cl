// Puts matches that were picked on several shards where they belong in one shard of the new array.
//
// `matches` has each source shard's in order, and `starts` the number of them before each of its
// segments. A group takes one segment. The matches before it, in all sources, give its place.

typedef struct {
  ulong local_number;  // If it is not the shard's own, that of the next one which is.
  bool is_own;
} Location;

// Finds an element or a segment, of which a page has `per_page`, in a shard. `own_before` has the
// number of the shard's channels before each channel, and last that of all.
INLINE Location locate(const ulong number, const uint per_page, global const uint* own_before,
                       const uint channels) {
  const ulong page = number / per_page;
  const ulong round = page / channels;
  const uint channel = page - round * channels;
  Location location;
  location.is_own = own_before[channel + 1] > own_before[channel];
  location.local_number = (round * own_before[channels] + own_before[channel]) * per_page;
  if (location.is_own) location.local_number += number - page * per_page;
  return location;
}

// `totals` has the matches before each step, and gets those before the next. `tables` begins with the
// target's `own_before`. A match that lies past the target's end is left out.
KERNEL place_matches(WINDOW_PARAMETERS, const Step step, global const Source* sources,
                     global const uint* tables, global const ulong* starts,
                     global const uchar* matches, global ulong* totals) {
  const ulong segment = step.first_segment + GROUP_NUMBER;
  ulong first = totals[step.number];
  ulong total = first;
  uint from = 0;
  uint count = 0;
  for (uint n = 0; n < step.sources; ++n) {
    const Source source = sources[n];
    const Location at = locate(segment, step.segments_per_page, tables + source.table, step.source_channels);
    const uint position = source.first_start + (at.local_number - source.first_segment);
    first += starts[position];
    total += starts[source.first_start + source.segments];
    if (at.is_own) {
      from = source.first_match + starts[position];
      count = starts[position + 1] - starts[position];
    }
  }
  if (get_global_id(0) == 0) totals[step.number + 1] = total;

  const uint size = window.element_bytes;
  const uint word_bytes = word_bytes_of(size);
  for (uint at = get_local_id(0) * word_bytes; at < count * size; at += GROUP * word_bytes) {
    const Location to = locate(first + at / size, step.target_page_size, tables, step.target_channels);
    if (to.is_own && is_in_window(window, to.local_number)) {
      copy_word(ELEMENT(to.local_number) + at % size, matches + from * size + at, word_bytes);
    }
  }
}
