// A table's batches. native/table/card_partition.cpp launches these, and has the same structs.
//
// A write takes several launches, so that no work-item waits for another. Only its last one changes
// rows, and it also changes `length`. So whichever launch fails, the rows are whole and distinct,
// and the index can be made again from them.

typedef struct {
  uint count;
  uint item_bytes;  // An item is a key, or a row.
  uint key_offset;
  uint items_per_group;  // Fewer than its work-items where rows are large: all help to copy those.
  uint set_slots;
  uint field_offset;
  uint field_bytes;  // 0 unless the batch adds to a field.
  uint first_row;
} Batch;
typedef char batch_has_the_size_that_the_host_sends[sizeof(Batch) == 32 ? 1 : -1];

// It begins a write's workspace, of which the host zeroes all up to `rows`.
typedef struct {
  uint removed;
  uint holes;
  uint filled;
  uint old_length;
} Tally;

typedef struct {
  volatile global Tally* tally;
  // A hash set of the batch's keys. A slot holds 0, or one more than its key's last position.
  volatile global uint* set;
  global ulong* sums;       // For each slot, when adding.
  global uint* is_removed;  // In their place when removing: for each row past the new length.
  global uint* rows;        // For each item: its key's row so far, and its slot in the set.
  global uint* slots;
  global uint* removed_rows;
  global uint* holes;
} Workspace;

INLINE Workspace workspace_in(global uint* words, const Batch batch) {
  global uint* set = words + sizeof(Tally) / sizeof(uint);
  global uint* lists = set + 3 * batch.set_slots;
  Workspace space;
  space.tally = (volatile global Tally*)words;
  space.set = set;
  space.sums = (global ulong*)(set + batch.set_slots);
  space.is_removed = set + batch.set_slots;
  space.rows = lists;
  space.slots = lists + batch.count;
  space.removed_rows = lists + 2 * batch.count;
  space.holes = lists + 3 * batch.count;
  return space;
}

// The work-item's position in the batch. It is `count` or more for one that only helps.
INLINE uint own_position(const Batch batch) {
  const uint item = get_local_id(0);
  return item < batch.items_per_group ? GROUP_NUMBER * batch.items_per_group + item : batch.count;
}

INLINE Key key_at(const Table table, const Batch batch, global const uchar* items,
                  const uint position) {
  return load_key(table, items + position * batch.item_bytes + batch.key_offset);
}

INLINE bool is_last_of_its_key(const Workspace space, const Batch batch, const uint position) {
  return position < batch.count && space.set[space.slots[position]] == position + 1;
}

// A null source stands for zeros, and a null target for no move.
typedef struct {
  global const uchar* source;
  global uchar* target;
} Move;

INLINE void zero_word(global uchar* target, const uint bytes) {
  if (bytes == 16) {
    *(global uint4*)target = (uint4)(0);
    return;
  }
  for (uint byte = 0; byte < bytes; ++byte) {
    target[byte] = 0;
  }
}

// Each work-item names a move of one row, and all make them together, so that neighbours touch
// neighbouring memory.
INLINE void move_rows(const Table table, const Batch batch, const Move own, local Move* moves) {
  moves[get_local_id(0)] = own;
  SYNC();
  const uint word_bytes = word_bytes_of(table.layout.row_bytes);
  const uint words = table.layout.row_bytes / word_bytes;
  for (uint word = get_local_id(0); word < batch.items_per_group * words; word += GROUP) {
    const Move move = moves[word / words];
    const uint offset = word % words * word_bytes;
    if (move.target == 0) continue;
    if (move.source == 0) {
      zero_word(move.target + offset, word_bytes);
    } else {
      copy_word(move.target + offset, move.source + offset, word_bytes);
    }
  }
}

// Gives the work-items that want one a number each, from the counter on. `space` has two words.
INLINE uint take_number(const bool wants, volatile global uint* counter, local uint* space) {
  if (get_local_id(0) == 0) space[0] = 0;
  SYNC();
  const uint in_group = wants ? atomic_inc(&space[0]) : 0;
  SYNC();
  if (get_local_id(0) == 0 && space[0] > 0) space[1] = atomic_add(counter, space[0]);
  SYNC();
  return wants ? space[1] + in_group : NO_ROW;
}

// `rows` and `numbers` may be null.
KERNEL look_up(TABLE_PARAMETERS, const Batch batch, global const uchar* keys, global uchar* found,
               global uchar* rows, global uint* numbers) {
  local Move moves[GROUP];
  OPEN_TABLE(table);
  const uint position = own_position(batch);
  Move move = {0, 0};
  if (position < batch.count) {
    const Key key = key_at(table, batch, keys, position);
    const uint row = find_row(table, key, hash_of(table, key));
    found[position] = row != NO_ROW;
    if (numbers != 0) numbers[position] = row;
    if (rows != 0) move.target = rows + position * layout.row_bytes;
    if (row != NO_ROW) move.source = row_at(table, row);
  }
  move_rows(table, batch, move, moves);
}

// Every write begins with this. It finds each key's row and last position, and sums up its deltas.
KERNEL match_keys(TABLE_PARAMETERS, const Batch batch, global const uchar* items,
                  global uint* workspace, global const uchar* deltas) {
  OPEN_TABLE(table);
  const Workspace space = workspace_in(workspace, batch);
  const uint position = own_position(batch);
  if (position >= batch.count) return;
  const Key key = key_at(table, batch, items, position);
  const ulong hash = hash_of(table, key);
  uint slot = (uint)(hash >> 20) & (batch.set_slots - 1);
  for (uint visited = 0; visited < batch.set_slots; ++visited) {
    const uint holder = atomic_cmpxchg(&space.set[slot], 0, position + 1);
    if (holder == 0) break;
    if (are_equal(key, key_at(table, batch, items, holder - 1))) {
      if (holder <= position) atomic_max(&space.set[slot], position + 1);
      break;
    }
    slot = (slot + 1) & (batch.set_slots - 1);
  }
  space.slots[position] = slot;
  space.rows[position] = find_row(table, key, hash);
  if (batch.field_bytes == 4) {
    add_to_ulong(&space.sums[slot], ((global const uint*)deltas)[position]);
  } else if (batch.field_bytes == 8) {
    add_to_ulong(&space.sums[slot], ((global const ulong*)deltas)[position]);
  }
}

// Gives each new key a row at the end. Then it copies the items there or, where the batch adds,
// zeroes the new rows and adds the sums.
KERNEL write_rows(TABLE_PARAMETERS, const Batch batch, global const uchar* items,
                  global uint* workspace, volatile global uint* length) {
  local Move moves[GROUP];
  local uint numbering[2];
  OPEN_TABLE(table);
  const Workspace space = workspace_in(workspace, batch);
  const uint position = own_position(batch);
  const bool writes = is_last_of_its_key(space, batch, position);
  const uint old_row = writes ? space.rows[position] : NO_ROW;
  const bool is_new = writes && old_row == NO_ROW;
  const uint row = min(old_row, take_number(is_new, length, numbering));

  // The host has made room, unless somebody changes the items while they are on their way.
  const bool has_row = row < layout.row_capacity;
  if (is_new && !has_row) atomic_min(length, layout.row_capacity);
  if (is_new && has_row) {
    enter_row(table, hash_of(table, key_at(table, batch, items, position)), row);
  }

  const bool adds = batch.field_bytes != 0;
  Move move = {0, 0};
  if (has_row && (is_new || !adds)) move.target = row_at(table, row);
  if (has_row && !adds) move.source = items + position * batch.item_bytes;
  move_rows(table, batch, move, moves);
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (!has_row || !adds) return;

  global uchar* target = row_at(table, row);
  for (uint byte = 0; is_new && byte < layout.key_bytes; ++byte) {
    target[layout.key_offset + byte] = items[position * batch.item_bytes + byte];
  }
  const uint aligned = (layout.row_bytes | batch.field_offset) % batch.field_bytes == 0;
  const Field field = {batch.field_offset, batch.field_bytes, UNSIGNED, aligned};
  store_bits(target, field, load_bits(target, field) + space.sums[space.slots[position]]);
}

// A removal goes on with these three. This takes the keys out of the index, and lists their rows.
KERNEL remove_entries(TABLE_PARAMETERS, const Batch batch, global uint* workspace,
                      global const uint* length) {
  local uint numbering[2];
  OPEN_TABLE(table);
  const Workspace space = workspace_in(workspace, batch);
  const uint position = own_position(batch);
  if (position == 0) space.tally->old_length = *length;
  const uint row = is_last_of_its_key(space, batch, position) ? space.rows[position] : NO_ROW;
  const uint number = take_number(row != NO_ROW, &space.tally->removed, numbering);
  if (row == NO_ROW) return;
  space.removed_rows[number] = row;
  change_entry(table, row, NO_ROW);
}

// There are as many holes before the new length as there are rows past it that stay.
KERNEL list_holes(const Batch batch, global uint* workspace) {
  local uint numbering[2];
  const Workspace space = workspace_in(workspace, batch);
  const uint position = own_position(batch);
  const uint new_length = space.tally->old_length - space.tally->removed;
  const uint row = position < space.tally->removed ? space.removed_rows[position] : NO_ROW;
  const uint number = take_number(row < new_length, &space.tally->holes, numbering);
  if (row < new_length) {
    space.holes[number] = row;
  } else if (row != NO_ROW) {
    space.is_removed[row - new_length] = 1;
  }
}

KERNEL fill_holes(TABLE_PARAMETERS, const Batch batch, global uint* workspace,
                  global uint* length) {
  local Move moves[GROUP];
  local uint numbering[2];
  OPEN_TABLE(table);
  const Workspace space = workspace_in(workspace, batch);
  const uint position = own_position(batch);
  const uint new_length = space.tally->old_length - space.tally->removed;
  if (position == 0) *length = new_length;
  const bool stays = position < space.tally->removed && !space.is_removed[position];
  const uint number = take_number(stays, &space.tally->filled, numbering);
  Move move = {0, 0};
  if (stays) {
    const uint hole = space.holes[number];
    change_entry(table, new_length + position, hole);
    move.source = row_at(table, new_length + position);
    move.target = row_at(table, hole);
  }
  move_rows(table, batch, move, moves);
}

// Fills an empty index, some rows at a time.
KERNEL index_rows(TABLE_PARAMETERS, const Batch batch) {
  OPEN_TABLE(table);
  const uint position = own_position(batch);
  if (position >= batch.count) return;
  const uint row = batch.first_row + position;
  enter_row(table, hash_of(table, key_of_row(table, row)), row);
}
