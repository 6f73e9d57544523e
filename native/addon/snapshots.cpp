// The calls about snapshots. Each takes an array's handle first, and then the snapshot's number.
#include "addon/attachment.h"
#include "addon/exports.h"

namespace vma::addon {
namespace {

/// (array, number, start, count, ramBytes, path, callback) → ticket
Napi::Value takeSnapshot(const Call& call) {
  Attachment& attachment = Attachment::from(call[0]);
  PagedArray& array = attachment.array();
  const u64 start = toCount(call[2]);
  const Range elements{start, start + toCount(call[3])};
  const auto snapshot = std::make_shared<Snapshot>(
      array.storage(), elements, UndoLog::Room{toCount(call[4]), toText(call[5])});
  attachment.addSnapshot(toCount(call[1]), snapshot);
  return runOrStart(array.take(snapshot), Effect::OwnThread, call[6]);
}

/// (array, number, bytes, callback) → ticket
Napi::Value readSnapshot(const Call& call) {
  const Attachment& attachment = Attachment::from(call[0]);
  Snapshot& snapshot = attachment.snapshot(toCount(call[1]));
  const OperationPtr operation = attachment.array().read(snapshot, toBytes(call[2]));
  return runOrStart(operation, Effect::OwnThread, call[3], {call[2]});
}

/// (array, number). The array may be closed.
Napi::Value endSnapshot(const Call& call) {
  unwrap<Attachment>(call[0]).endSnapshot(toCount(call[1]));
  return {};
}

}  // namespace

void registerSnapshots(Napi::Object exports) {
  exportFunction(exports, "takeSnapshot", takeSnapshot);
  exportFunction(exports, "readSnapshot", readSnapshot);
  exportFunction(exports, "endSnapshot", endSnapshot);
}

}  // namespace vma::addon
