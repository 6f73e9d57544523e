// PagedArray's accesses to single elements: through the cache where it can, else on the card.
#include <algorithm>
#include <cstring>
#include <utility>

#include "engine/parallel.h"
#include "paging/paged_array.h"
#include "paging/range_transfer.h"

namespace vma {
namespace {

/// Enough to wait for room, to fetch, and to lose the page to another thread once or twice. After
/// that an access goes round the cache, so that no thread can starve another.
constexpr int kMostWaits = 6;

}  // namespace

PagedArray::Fault PagedArray::fault(Address address, u64 size, Access access) {
  Need need = needOf(address, size, access, Caching::Fetch);
  need.onlyReads = access == Access::Read;
  Lock lock(mutex_);
  const bool missed = noteAccess(need);
  const std::optional<Frame> frame = obtain(lock, need);
  if (!frame) return {std::nullopt, missed};
  const FrameTable::Guard guard = cache_.publish(*frame);
  if (access == Access::Write) guard.markDirty();
  return {*frame * geometry_.pageBytes() + offsetInPage(address), missed};
}

bool PagedArray::load(Address address, Bytes target, Caching caching) {
  const bool triesKernel = caching == Caching::Bypass && storage_.hasWaitingKernels();
  if (triesKernel && tryToLoad(address, target, WaitingKernel::Start::IfNeeded)) return false;
  Need need = needOf(address, target.size(), Access::Read, caching);
  need.onlyReads = true;
  return accessElement(
      address, need, Access::Read,
      [&](const FrameTable::Guard& frame, u64 offset) {
        parallelCopy(target.data(), frame.bytes() + offset, target.size());
      },
      [&](Workbench& bench, Shard& shard, u64 start) {
        readStaged(bench, shard, {start, start + target.size()}, target.data());
      });
}

// It takes no claim. If a write has been claimed meanwhile, what was read may be torn.
bool PagedArray::tryToLoad(Address address, Bytes target, WaitingKernel::Start start) {
  const u64 page = needOf(address, target.size(), Access::Read, Caching::Bypass).page;
  Lock lock(mutex_);
  if (const std::optional<Frame> frame = cache_.index().find(page)) {
    if (!cache_.isResident(*frame) && !cache_.isNewerThanCard(*frame)) return false;
    std::memcpy(target.data(), table().lock(*frame).bytes() + offsetInPage(address), target.size());
    return true;
  }
  const u64 writes = claims_.writeCount();
  if (!claims_.isFreeToRead({address.index, address.index + 1})) return false;
  lock.unlock();

  Shard& shard = storage_.shardOfPage(page);
  const u64 first = localByteOf(shard, address);
  return shard.tryToRead({first, first + target.size()}, target.data(), start) &&
         claims_.writeCount() == writes;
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
bool PagedArray::accessElement(Address address, Need need, Access access, InFrame inFrame,
                               OnCard onCard) {
  if (const auto guard = table().lockPage(need.page)) {
    inFrame(*guard, offsetInPage(address));
    return false;
  }
  Lock lock(mutex_);
  const bool missed = need.caching == Caching::Fetch && noteAccess(need);
  if (const std::optional<Frame> frame = obtain(lock, need)) {
    const FrameTable::Guard guard = cache_.publish(*frame);
    lock.unlock();
    inFrame(guard, offsetInPage(address));
    return missed;
  }

  // A frame that is being written back is out of the table, and can still be read.
  const std::optional<Frame> leaving = cache_.index().find(need.page);
  if (need.onlyReads && leaving && cache_.isNewerThanCard(*leaving)) {
    inFrame(table().lock(*leaving), offsetInPage(address));
    return missed;
  }

  Shard& shard = storage_.shardOfPage(need.page);
  const u64 start = localByteOf(shard, address);
  Card& card = shard.card();
  const u64 size = geometry_.elementBytes;
  Lane& lane = access == Access::Read ? card.laneToRead(size) : card.laneToWrite(size);
  const auto operation = std::make_shared<Operation>();
  operation->addTask({&lane, [&](Workbench& bench) { onCard(bench, shard, start); }});
  claim(operation, {address.index, address.index + 1}, access);
  lock.unlock();
  operation->run();
  return missed;
}

/// Counts a miss, and reads ahead. It comes before `obtain`, whose frame it could otherwise evict.
///
/// A waiting kernel brings an element in half the time of its page. So with one, a lone read goes
/// round the cache, and the page is fetched only if it is soon wanted again.
bool PagedArray::noteAccess(Need& need) {
  const PageCache::Offer cached = cache_.find(need.page);
  if (cached.frame && cache_.isResident(*cached.frame)) return false;
  const bool missed = !cached.frame && !cached.transfer;
  if (missed) ++misses_;

  const bool mayBypass = missed && need.onlyReads && storage_.hasWaitingKernels();
  if (mayBypass) {
    bypassed_.resize(table().frameCount(), geometry_.pageCount());
    if (std::exchange(bypassed_[need.page % bypassed_.size()], need.page) == need.page) return true;
  }
  const Range ahead = readahead_.observe(need.page);
  if (!ahead.empty()) fetchAhead(ahead);
  if (mayBypass && ahead.empty()) need.caching = Caching::Bypass;
  return missed;
}

/// Gives the page's frame, ready to be published. It lets go of `lock` whenever it waits.
std::optional<Frame> PagedArray::obtain(Lock& lock, const Need& need) {
  for (int waits = 0;; ++waits) {
    PageCache::Offer offer = cache_.find(need.page);
    if (offer.frame) return offer.frame;
    const bool isAbsent = !offer.transfer;
    if (waits == kMostWaits || (isAbsent && need.caching == Caching::Bypass)) return std::nullopt;
    if (isAbsent && need.onlyReads && !claims_.isFreeToRead(geometry_.elementsOf(need.page))) {
      return std::nullopt;
    }
    if (isAbsent) offer = cache_.findRoom();
    if (offer.frame && need.coversPage) {
      cache_.assign(*offer.frame, need.page);
      return offer.frame;
    }
    if (!offer.frame && !offer.transfer) return std::nullopt;
    if (need.onlyReads && offer.transfer && !offer.transfer->hasBegun()) return std::nullopt;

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

u64 PagedArray::localByteOf(const Shard& shard, Address address) const {
  return storage_.localBytes(shard, {address.index, address.index}).begin + address.offset;
}

u64 PagedArray::offsetInPage(Address address) const {
  return address.index % geometry_.pageSize * geometry_.elementBytes + address.offset;
}

}  // namespace vma
