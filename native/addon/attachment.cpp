#include "addon/attachment.h"

#include <utility>

namespace vma::addon {

Attachment& Attachment::from(Napi::Value handle) {
  auto& attachment = unwrap<Attachment>(handle);
  if (!attachment.array_) throw Error(Code::Closed, "The array is closed");
  return attachment;
}

Attachment::Attachment(std::shared_ptr<PagedArray> array, bool isShared, Napi::Value frames,
                       Napi::Value table)
    : environment_(Environment::of(frames.Env())),
      framesReference_(Napi::Persistent(frames)),
      tableReference_(Napi::Persistent(table)),
      frames_(toBytes(frames)),
      array_(std::move(array)),
      isShared_(isShared) {
  notePressure();
  environment_->add(*this);
}

void Attachment::notePressure() {
  const u64 bytes = array_->extent().capacity() * array_->storage().geometry().elementBytes;
  if (std::exchange(pressureBytes_, bytes) == bytes) return;
  pressure_.emplace(framesReference_.Env(), bytes);
}

Effect Attachment::effectOf(Access access) const {
  return isShared_ && access == Access::Write ? Effect::AllThreads : Effect::OwnThread;
}

void Attachment::addSnapshot(u64 number, std::shared_ptr<Snapshot> snapshot) {
  require(snapshots_.emplace(number, std::move(snapshot)).second, "a new number");
}

Snapshot& Attachment::snapshot(u64 number) const {
  require(snapshots_.contains(number), "a snapshot that has not ended");
  return *snapshots_.at(number);
}

// Operations that are under way keep it, and the failure makes them stop.
void Attachment::endSnapshot(u64 number) {
  const auto entry = snapshots_.extract(number);
  if (entry) entry.mapped()->fail(Error(Code::Closed, "The snapshot has ended"));
}

void Attachment::endSnapshots() {
  while (!snapshots_.empty()) {
    endSnapshot(snapshots_.begin()->first);
  }
}

// The array waits for its transfers as it ends, and only then may their memory go.
void Attachment::close() {
  if (!array_) return;
  endSnapshots();
  environment_->remove(*this);
  table_.reset();
  array_.reset();
  pressure_.reset();
  framesReference_.Reset();
  tableReference_.Reset();
}

}  // namespace vma::addon
