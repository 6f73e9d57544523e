// PagedArray's accesses to single elements: through the cache where it can, else on the card.
#include <algorithm>
#include <cstring>

#include "paging/paged_array.h"
#include "paging/range_transfer.h"

namespace vma {
namespace {

/// Enough to wait for room, to fetch, and to lose the page to another thread once or twice. After
/// that an access goes round the cache, so that no thread can starve another.
constexpr int kMostWaits = 6;

}  // namespace

PagedArray::Fault PagedArray::fault(Address address, u64 size, Access access) {
  const Need need = needOf(address, size, access, Caching::Fetch);
  Lock lock(mutex_);
  const bool missed = noteAccess(need.page);
  const std::optional<Frame> frame = obtain(lock, need);
  if (!frame) return {std::nullopt, missed};
  const FrameTable::Guard guard = cache_.publish(*frame);
  if (access == Access::Write) guard.markDirty();
  return {*frame * geometry_.pageBytes() + offsetInPage(address), missed};
}

bool PagedArray::load(Address address, Bytes target, Caching caching) {
  return accessElement(
      address, needOf(address, target.size(), Access::Read, caching), Access::Read,
      [&](const FrameTable::Guard& frame, u64 offset) {
        std::memcpy(target.data(), frame.bytes() + offset, target.size());
      },
      [&](Workbench& bench, Shard& shard, u64 start) {
        readStaged(bench, shard, {start, start + target.size()}, target.data());
      });
}

bool PagedArray::store(Address address, ConstBytes source, Caching caching) {
  return accessElement(
      address, needOf(address, source.size(), Access::Write, caching), Access::Write,
      [&](const FrameTable::Guard& frame, u64 offset) {
        frame.markDirty();
        std::memcpy(frame.bytes() + offset, source.data(), source.size());
      },
      [&](Workbench& bench, Shard& shard, u64 start) {
        writeStaged(bench, shard, {start, start + source.size()}, source.data());
      });
}

bool PagedArray::compareExchange(u64 index, ConstBytes expected, ConstBytes desired) {
  const u64 size = geometry_.elementBytes;
  require(expected.size() == size && desired.size() == size, "two whole elements");
  bool matched = false;
  accessElement(
      {index, 0}, needOf({index, 0}, size, Access::Read, Caching::Fetch), Access::Write,
      [&](const FrameTable::Guard& frame, u64 offset) {
        matched = std::memcmp(frame.bytes() + offset, expected.data(), size) == 0;
        if (!matched) return;
        frame.markDirty();
        std::memcpy(frame.bytes() + offset, desired.data(), size);
      },
      [&](Workbench& bench, Shard& shard, u64 start) {
        std::vector<std::byte> found(size);
        readStaged(bench, shard, {start, start + size}, found.data());
        matched = std::equal(found.begin(), found.end(), expected.begin());
        if (matched) writeStaged(bench, shard, {start, start + size}, desired.data());
      });
  return matched;
}

/// Calls `inFrame(guard, offset in the frame)` or `onCard(workbench, shard, local byte)`.
template <typename InFrame, typename OnCard>
bool PagedArray::accessElement(Address address, const Need& need, Access access, InFrame inFrame,
                               OnCard onCard) {
  if (const auto guard = table().lockPage(need.page)) {
    inFrame(*guard, offsetInPage(address));
    return false;
  }
  Lock lock(mutex_);
  const bool missed = need.caching == Caching::Fetch && noteAccess(need.page);
  if (const std::optional<Frame> frame = obtain(lock, need)) {
    const FrameTable::Guard guard = cache_.publish(*frame);
    lock.unlock();
    inFrame(guard, offsetInPage(address));
    return missed;
  }

  Shard& shard = storage_.shardOfPage(need.page);
  const u64 start =
      storage_.localBytes(shard, {address.index, address.index}).begin + address.offset;
  Lane& lane = access == Access::Read ? shard.card().download() : shard.card().upload();
  const auto operation = std::make_shared<Operation>();
  operation->addTask({&lane, [&](Workbench& bench) { onCard(bench, shard, start); }});
  claim(operation, {need.page, need.page + 1}, access);
  lock.unlock();
  operation->run();
  return missed;
}

/// Counts a miss, and reads ahead. It comes before `obtain`, whose frame it could otherwise evict.
bool PagedArray::noteAccess(u64 page) {
  const PageCache::Offer cached = cache_.find(page);
  if (cached.frame && cache_.isResident(*cached.frame)) return false;
  const bool missed = !cached.frame && !cached.transfer;
  if (missed) ++misses_;
  const Range ahead = readahead_.observe(page);
  if (!ahead.empty()) fetchAhead(ahead);
  return missed;
}

/// Gives the page's frame, ready to be published. It lets go of `lock` whenever it waits.
std::optional<Frame> PagedArray::obtain(Lock& lock, const Need& need) {
  for (int waits = 0;; ++waits) {
    PageCache::Offer offer = cache_.find(need.page);
    if (offer.frame) return offer.frame;
    const bool isAbsent = !offer.transfer;
    if (waits == kMostWaits || (isAbsent && need.caching == Caching::Bypass)) return std::nullopt;
    if (isAbsent) offer = cache_.findRoom();
    if (offer.frame && need.coversPage) {
      cache_.assign(*offer.frame, need.page);
      return offer.frame;
    }
    if (!offer.frame && !offer.transfer) return std::nullopt;

    const OperationPtr fetch = offer.frame ? cache_.fetchInto(*offer.frame, need.page) : nullptr;
    lock.unlock();
    if (fetch) {
      fetch->run();
    } else {
      offer.transfer->wait();
    }
    lock.lock();
  }
}

PagedArray::Need PagedArray::needOf(Address address, u64 size, Access access,
                                    Caching caching) const {
  require(address.index < geometry_.length && size >= 1 && size <= geometry_.elementBytes &&
              address.offset <= geometry_.elementBytes - size,
          "bytes within an element");
  const u64 page = address.index / geometry_.pageSize;
  const bool isWholePage = size == geometry_.elementsOf(page).size() * geometry_.elementBytes;
  return {page, caching, access == Access::Write && isWholePage};
}

u64 PagedArray::offsetInPage(Address address) const {
  return address.index % geometry_.pageSize * geometry_.elementBytes + address.offset;
}

}  // namespace vma
