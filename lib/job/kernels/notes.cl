// A kernel that finds a few things notes them in a list, in any order. A counter numbers the notes.
// Once it is above the list's room, some are missing, and it stops counting.

// Returns the new note's number. The note may be written if that is below `room`.
INLINE uint begin_note(volatile global uint* counter, const uint room) {
  // Reading first keeps a flood of matches from queueing up at one atomic.
  return *counter > room ? room : atomic_inc(counter);
}
