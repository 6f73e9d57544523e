// The rows that a group works on. A row is an element's distance from the window's origin.
// tiles.ts defines Tiling. This comes after items.cl and notes.cl.

// Rows are all of the window's, or one list for all queries, or a list for each query.
enum { EVERY_ROW, MATCHES, CANDIDATES };

#define TILE_PARAMETERS \
  WINDOW_PARAMETERS, const Tiling tiling, global const uint *listed, global Shortlist *lists

typedef struct {
  global const uint* listed;
  uint rows;   // Of the window, or in the list.
  uint first;  // Among the level's members.
  uint count;  // It is 0 for a group that has nothing to do.
  uint batch;  // Of queries. Neighbouring groups have the same rows, and so share them in the cache.
} Tile;

// A level cuts the rows into blocks of `stride`, and takes one row of each. The next level cuts each
// block into GROWTH parts, and leaves out the one that has the row which is done. GROWTH is one more
// than a power of two, so that counting the other parts takes no division.
#define GROWTH ((1U << tiling.growth_bits) + 1)

// It varies from block to block, so that rows which repeat with some period are sampled fairly too.
// Of a last block that is cut short, only the first part is sure to be there.
INLINE uint sampled_part(const Tiling tiling, const uint rows, const uint block, const uint stride) {
  return (block + 1) * stride <= rows ? mul_hi(block * 0x9E3779B9U, GROWTH) : 0;
}

INLINE uint member_count(const Tiling tiling, const uint rows) {
  if (tiling.source == EVERY_ROW) return tiling.most_members;
  if (rows == 0) return 0;
  const uint last_block = (rows - 1) / tiling.stride;
  return tiling.is_first_level ? last_block + 1 : last_block - last_block / GROWTH;
}

INLINE uint position_of(const Tiling tiling, const uint rows, const uint member) {
  uint block = member;
  if (!tiling.is_first_level) {
    const uint parent = member >> tiling.growth_bits;
    const uint part = member - (parent << tiling.growth_bits);
    const uint done = sampled_part(tiling, rows, parent, tiling.stride * GROWTH);
    block = parent * GROWTH + part + (part >= done);
  }
  for (uint stride = tiling.stride; stride > 1; stride /= GROWTH) {
    block = block * GROWTH + sampled_part(tiling, rows, block, stride);
  }
  return block;
}

// A list of matches begins with its length. A group's tiles lie far apart, so that all groups share a
// short list.
INLINE Tile tile_of(const Window window, const Tiling tiling, global const uint* listed,
                    global const Shortlist* lists, const uint length, const uint turn) {
  Tile tile;
  tile.batch = GROUP_NUMBER % tiling.batches;
  tile.rows = window.end - window.begin;
  tile.listed = listed;
  if (tiling.source == MATCHES) {
    tile.rows = listed[0];
    tile.listed = listed + 1;
  } else if (tiling.source == CANDIDATES) {
    tile.rows = min(lists[tile.batch].candidates, tiling.room);
    tile.listed = listed + tile.batch * tiling.room;
  }
  const uint members = member_count(tiling, tile.rows);
  const uint number = GROUP_NUMBER / tiling.batches + turn * tiling.tiles_in_turn;
  tile.first = min((ulong)number * length, (ulong)members);
  tile.count = min(members - tile.first, length);
  return tile;
}

// Past the tile's end it gives the last row again, so that no load hides behind a branch.
INLINE uint row_in(const Window window, const Tiling tiling, const Tile tile, const uint n) {
  const uint position = position_of(tiling, tile.rows, tile.first + min(n, tile.count - 1));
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
