#include "paging/snapshot/undo_log.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace vma {
namespace {

constexpr u64 kMostBuckets = 4096;
constexpr u64 kSmallestBucket = 256 * kKiB;

}  // namespace

UndoLog::UndoLog(Range elements, u64 elementBytes, Room room)
    : origin_(elements.begin),
      elementBytes_(elementBytes),
      bucketLength_(std::max(divideUp(elements.size(), kMostBuckets),
                             divideUp(kSmallestBucket, elementBytes))),
      room_(std::move(room)),
      buckets_(divideUp(elements.size(), bucketLength_)) {}

void UndoLog::add(u64 first, ConstBytes values) {
  const u64 end = first + values.size() / elementBytes_;
  for (Range part{first, first}; part.end < end;) {
    const u64 number = bucketOf(part.end);
    part = {part.end, std::min(end, endOf(number))};
    Bucket& bucket = buckets_[number];
    const ConstBytes own =
        values.subspan((part.begin - first) * elementBytes_, part.size() * elementBytes_);
    for (const ConstBytes bytes : {own, ConstBytes(std::as_bytes(std::span(&part, 1)))}) {
      bucket.newest.insert(bucket.newest.end(), bytes.begin(), bytes.end());
      ramBytes_ += bytes.size();
    }
    // Past the bound, a bucket may still have its share, so that the file gets no tiny writes.
    const bool hasItsShare = bucket.newest.size() >= room_.ramBytes / buckets_.size();
    if (ramBytes_ > room_.ramBytes && hasItsShare) spill(bucket);
  }
}

// The oldest record is undone last.
void UndoLog::restore(u64 first, Bytes values) {
  const Range wanted{first, first + values.size() / elementBytes_};
  if (wanted.empty()) return;
  std::vector<std::byte> records;
  for (u64 number = bucketOf(first); number <= bucketOf(wanted.end - 1); ++number) {
    Bucket& bucket = buckets_[number];
    undo(bucket.newest, wanted, values);
    for (auto place = bucket.spilled.rbegin(); place != bucket.spilled.rend(); ++place) {
      records.resize(place->size());
      file_->read(place->begin, records);
      undo(records, wanted, values);
    }
    if (endOf(number) <= wanted.end) dropNewest(bucket);
  }
}

void UndoLog::spill(Bucket& bucket) {
  if (!file_) file_ = std::make_unique<platform::TemporaryFile>(room_.path);
  bucket.spilled.push_back(file_->append(bucket.newest));
  dropNewest(bucket);
}

void UndoLog::dropNewest(Bucket& bucket) {
  ramBytes_ -= std::exchange(bucket.newest, std::vector<std::byte>()).size();
}

void UndoLog::undo(ConstBytes records, Range wanted, Bytes values) const {
  while (!records.empty()) {
    Range logged;
    std::memcpy(&logged, records.last(sizeof logged).data(), sizeof logged);
    const ConstBytes record = records.last(logged.size() * elementBytes_ + sizeof logged);
    records = records.first(records.size() - record.size());
    const Range both = logged.within(wanted);
    if (both.empty()) continue;
    std::memcpy(&values[(both.begin - wanted.begin) * elementBytes_],
                &record[(both.begin - logged.begin) * elementBytes_], both.size() * elementBytes_);
  }
}

}  // namespace vma
