// The rows that a group works on. A row is an element's distance from the window's origin.
// tiles.ts defines Tiling. This comes after items.cl and notes.cl.

// Rows are all of the window's, or one list for all queries, or a list for each query.
enum { EVERY_ROW, MATCHES, CANDIDATES };

#define TILE_PARAMETERS \
  WINDOW_PARAMETERS, const Tiling tiling, global const uint *listed, global Shortlist *lists

typedef struct {
  global const uint* listed;
  uint first;
  uint count;  // It is 0 for a group that has nothing to do.
  uint batch;  // Of queries. Neighbouring groups have the same rows, and so share them in the cache.
  bool is_past_end;
} Tile;

// A list of matches begins with its length. A group's tiles lie far apart, so that all groups share a
// short list.
INLINE Tile tile_of(const Window window, const Tiling tiling, global const uint* listed,
                    global const Shortlist* lists, const uint length, const uint turn) {
  Tile tile;
  const uint number = (GROUP_NUMBER / tiling.batches + turn * tiling.tiles_in_turn) * tiling.stride;
  uint rows = window.end - window.begin;
  tile.batch = GROUP_NUMBER % tiling.batches;
  tile.first = number * length;
  tile.listed = listed;
  if (tiling.source == MATCHES) {
    rows = listed[0];
    tile.listed = listed + 1;
  } else if (tiling.source == CANDIDATES) {
    rows = min(lists[tile.batch].candidates, tiling.room);
    tile.listed = listed + tile.batch * tiling.room;
  }
  tile.is_past_end = (ulong)number * length >= rows;
  const bool is_done = tiling.done_stride != 0 && number % tiling.done_stride == 0;
  tile.count = is_done || tile.is_past_end ? 0 : min(rows - tile.first, length);
  return tile;
}

// Past the tile's end it gives the last row again, so that no load hides behind a branch.
INLINE uint row_in(const Window window, const Tiling tiling, const Tile tile, const uint n) {
  const uint position = tile.first + min(n, tile.count - 1);
  if (tiling.source == EVERY_ROW) return (uint)(window.begin - window.origin) + position;
  return tile.listed[position];
}

INLINE global const uchar* vector_in(WINDOW_PARAMETERS, const uint row) {
  const uint slab = SLABS == 1 ? 0 : row / window.slab_length;
  return SLAB(slab) + (row - slab * window.slab_length) * ELEMENT_BYTES + FIELD_OFFSET;
}

#define OWN_TILE(length, turn) tile_of(window, tiling, listed, lists, length, turn)
#define ROW(tile, n) row_in(window, tiling, tile, n)
#define VECTOR(row) vector_in(SLAB_ARGUMENTS, window, row)
