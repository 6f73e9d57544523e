// The calls that become one operation. Each takes an array's handle first, and a callback last.
// With the callback it returns a ticket at once; without, it returns when the work is done.
#include "addon/attachment.h"
#include "addon/exports.h"
#include "paging/batch_transfer.h"
#include "paging/range_transfer.h"

namespace vma::addon {
namespace {

/// (array, start, bytes, callback?)
template <auto plan, Access access>
Napi::Value moveRange(const Call& call) {
  PagedArray& array = Attachment::from(call[0]).array();
  const u64 start = toCount(call[1]);
  const Bytes bytes = toBytes(call[2]);
  const Range elements{start, start + bytes.size() / array.storage().geometry().elementBytes};
  const OperationPtr operation = plan(array.storage(), elements, bytes);
  array.submit(operation, elements, access);
  return runOrStart(operation, call[3], {call[2]});
}

/// (array, indices, bytes, callback?)
template <auto plan, Access access>
Napi::Value moveBatch(const Call& call) {
  PagedArray& array = Attachment::from(call[0]).array();
  const auto batch = std::make_shared<IndexBatch>(array.storage(), toIndices(call[1]));
  const OperationPtr operation = plan(array.storage(), batch, toBytes(call[2]));
  array.submit(operation, *batch, access);
  return runOrStart(operation, call[3], {call[2]});
}

/// (array). Only a hint, and no operation.
Napi::Value expectGather(const Call& call) {
  for (Card* card : Attachment::from(call[0]).array().storage().cardsInUse()) {
    card->download().expectJob();
  }
  return {};
}

/// (array, start, count, element, callback?)
Napi::Value fill(const Call& call) {
  PagedArray& array = Attachment::from(call[0]).array();
  const u64 start = toCount(call[1]);
  const Range elements{start, start + toCount(call[2])};
  const OperationPtr operation = planFill(array.storage(), elements, toBytes(call[3]));
  array.submit(operation, elements, Access::Write);
  return runOrStart(operation, call[4]);
}

/// (array, indices, callback?)
Napi::Value warm(const Call& call) {
  PagedArray& array = Attachment::from(call[0]).array();
  return runOrStart(array.warm(IndexBatch(array.storage(), toIndices(call[1]))), call[2]);
}

/// (array, callback?)
Napi::Value flush(const Call& call) {
  return runOrStart(Attachment::from(call[0]).array().flush(), call[1]);
}

/// (array, callback?)
Napi::Value fence(const Call& call) {
  return runOrStart(Attachment::from(call[0]).array().fence(), call[1]);
}

}  // namespace

void registerTransfers(Napi::Object exports) {
  exportFunction(exports, "read", moveRange<planRead, Access::Read>);
  exportFunction(exports, "write", moveRange<planWrite, Access::Write>);
  exportFunction(exports, "gather", moveBatch<planGather, Access::Read>);
  exportFunction(exports, "expectGather", expectGather);
  exportFunction(exports, "scatter", moveBatch<planScatter, Access::Write>);
  exportFunction(exports, "fill", fill);
  exportFunction(exports, "warm", warm);
  exportFunction(exports, "flush", flush);
  exportFunction(exports, "fence", fence);
}

}  // namespace vma::addon
