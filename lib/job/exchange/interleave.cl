// A block of an array lies in `ordered` by index, and in `parted` shard after shard. A launch copies
// one shard's part from one to the other. It counts in words, which divide all the block's pieces.
// `own_channels` are that shard's, as in native/paging/placement.h.
KERNEL interleave(const Interleaving plan, global const uint* own_channels, global uchar* parted,
                  global uchar* ordered) {
  const uint n = get_global_id(0);
  if (n >= plan.count) return;
  const ulong position = plan.local_start + n;
  const ulong own_page = position / plan.page_size;
  const ulong cycle = own_page / plan.own_channel_count;
  const uint channel = own_channels[own_page - cycle * plan.own_channel_count];
  const ulong page = cycle * plan.channel_count + channel;
  const ulong index = position + (page - own_page) * plan.page_size;

  global uchar* in_part = parted + (plan.parted_start + n) * plan.word_bytes;
  global uchar* in_order = ordered + (index - plan.ordered_origin) * plan.word_bytes;
  if (plan.collects) {
    copy_word(in_order, in_part, plan.word_bytes);
  } else {
    copy_word(in_part, in_order, plan.word_bytes);
  }
}
