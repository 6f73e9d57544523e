// The calls that become one operation. Each takes an array's handle first, and most a callback
// last. With the callback it returns a ticket at once; without, it returns when the work is done.
#include "addon/attachment.h"
#include "addon/exports.h"
#include "paging/batch_transfer.h"
#include "paging/range_transfer.h"

namespace vma::addon {
namespace {

/// (array, start, bytes, callback?)
template <auto plan, Access access>
Napi::Value moveRange(const Call& call) {
  Attachment& attachment = Attachment::from(call[0]);
  if (access == Access::Write) attachment.beginWrite();
  PagedArray& array = attachment.array();
  const u64 start = toCount(call[1]);
  const Bytes bytes = toBytes(call[2]);
  const Range elements{start, start + bytes.size() / array.storage().geometry().elementBytes};
  const OperationPtr operation = plan(array.storage(), elements, bytes);
  array.submit(operation, elements, access);
  return runOrStart(operation, attachment.effectOf(access), call[3], {call[2]});
}

/// (array, indices, limit, bytes, callback?)
template <auto submit, Access access>
Napi::Value moveBatch(const Call& call) {
  const Attachment& attachment = Attachment::from(call[0]);
  PagedArray& array = attachment.array();
  const auto batch =
      std::make_shared<IndexBatch>(array.storage(), toIndices(call[1]), toCount(call[2]));
  const OperationPtr operation = (array.*submit)(batch, toBytes(call[3]));
  return runOrStart(operation, attachment.effectOf(access), call[4], {call[3]});
}

/// (array, indices, expected, desired, matched, callback)
Napi::Value exchange(const Call& call) {
  const Attachment& attachment = Attachment::from(call[0]);
  PagedArray& array = attachment.array();
  const auto batch = std::make_shared<IndexBatch>(array.storage(), toIndices(call[1]));
  const OperationPtr operation =
      planExchange(array.storage(), batch, {toBytes(call[2]), toBytes(call[3]), toBytes(call[4])});
  array.submit(operation, *batch, Access::Write);
  return runOrStart(operation, attachment.effectOf(Access::Write), call[5],
                    {call[2], call[3], call[4]});
}

/// (array). Only a hint, and no operation.
template <Lane& (Card::*lane)()>
Napi::Value expectTask(const Call& call) {
  for (Card* card : Attachment::from(call[0]).array().storage().cardsInUse()) {
    (card->*lane)().expectTask();
  }
  return {};
}

/// (array, start, count, element)
Napi::Value fill(const Call& call) {
  PagedArray& array = Attachment::from(call[0]).array();
  const u64 start = toCount(call[1]);
  const Range elements{start, start + toCount(call[2])};
  const OperationPtr operation = planFill(array.storage(), elements, toBytes(call[3]));
  array.submit(operation, elements, Access::Write);
  operation->run();
  return {};
}

/// (array, indices, callback?)
Napi::Value warm(const Call& call) {
  PagedArray& array = Attachment::from(call[0]).array();
  const IndexBatch batch(array.storage(), toIndices(call[1]));
  return runOrStart(array.warm(batch), Effect::OwnThread, call[2]);
}

/// (array)
Napi::Value flush(const Call& call) {
  Attachment::from(call[0]).array().flush()->run();
  return {};
}

}  // namespace

void registerTransfers(Napi::Object exports) {
  exportFunction(exports, "read", moveRange<planRead, Access::Read>);
  exportFunction(exports, "write", moveRange<planWrite, Access::Write>);
  exportFunction(exports, "gather", moveBatch<&PagedArray::gather, Access::Read>);
  exportFunction(exports, "expectGather", expectTask<&Card::lookup>);
  exportFunction(exports, "expectJob", expectTask<&Card::compute>);
  exportFunction(exports, "scatter", moveBatch<&PagedArray::scatter, Access::Write>);
  exportFunction(exports, "exchange", exchange);
  exportFunction(exports, "fill", fill);
  exportFunction(exports, "warm", warm);
  exportFunction(exports, "flush", flush);
}

}  // namespace vma::addon
