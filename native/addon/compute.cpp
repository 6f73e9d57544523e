// Queries and computations. Each becomes one operation, takes a callback last and returns a ticket.
// One that recomputes an array returns undefined instead, and has done nothing, if it meets a hold.
#include "addon/attachment.h"
#include "addon/compute_arguments.h"
#include "addon/exports.h"
#include "compute/add_many.h"
#include "compute/cell_offsets.h"
#include "compute/copy.h"
#include "compute/programs.h"
#include "compute/scan.h"
#include "compute/select.h"
#include "compute/sort.h"

namespace vma::addon {
namespace {

using compute::Order;
using compute::Query;
using compute::Ranked;
using Uses = std::vector<PagedArray::Use>;
using Work = std::function<void(const Operation&)>;

/// Runs `work` on the compute lane of the first array's first card.
Napi::Value startJob(const Call& call, const Uses& uses, Work work, MakeResult result = nullptr) {
  const auto operation = std::make_shared<Operation>();
  Lane& lane = uses[0].array->storage().cardsInUse()[0]->compute();
  operation->addTask(
      {&lane, [work = std::move(work), self = operation.get()](Workbench&) { work(*self); }});
  if (!PagedArray::submit(operation, uses)) return call.Env().Undefined();
  return startAsync(operation, call[call.Length() - 1], {}, std::move(result));
}

/// `answer(query)` runs on the lane, and `present(env, answer)` on the JavaScript thread.
template <typename Answer, typename Present>
Napi::Value startQuery(const Call& call, const Uses& uses, Query query, Answer answer,
                       Present present) {
  const auto result = std::make_shared<std::invoke_result_t<Answer, const Query&>>();
  const auto work = [=](const Operation& operation) mutable {
    query.operation = &operation;
    *result = answer(query);
  };
  return startJob(call, uses, work, [=](Napi::Env env) { return present(env, *result); });
}

template <typename T, typename Items, typename Project = std::identity>
Napi::Value typedArrayOf(Napi::Env env, const Items& items, Project project = {}) {
  auto array = Napi::TypedArrayOf<T>::New(env, items.size());
  std::ranges::transform(items, array.Data(), [&](const auto& item) {
    return static_cast<T>(std::invoke(project, item));
  });
  return array;
}

Napi::Value presentRanked(Napi::Env env, const std::vector<Ranked>& entries) {
  const auto result = Napi::Object::New(env);
  result.Set("indices", typedArrayOf<double>(env, entries, &Ranked::index));
  result.Set("bits", typedArrayOf<u64>(env, entries, &Ranked::bits));
  return result;
}

/// (names, texts)
Napi::Value setKernelFiles(const Call& call) {
  const std::vector<Napi::Value> names = toList(call[0]);
  const std::vector<Napi::Value> texts = toList(call[1]);
  require(names.size() == texts.size(), "a text for each name");
  std::map<std::string, std::string> files;
  for (u64 n = 0; n < names.size(); ++n) {
    files[toText(names[n])] = toText(texts[n]);
  }
  compute::setKernelFiles(std::move(files));
  return {};
}

/// (region, predicate, callback)
Napi::Value count(const Call& call) {
  const Region region = toRegion(call[0]);
  const auto present = [](Napi::Env env, const compute::Tally& tally) {
    const auto result = Napi::Object::New(env);
    result.Set("total", fromCount(env, tally.total));
    result.Set("segments", typedArrayOf<u32>(env, tally.segments));
    return result;
  };
  return startQuery(call, {region.read()}, toQuery(region, call[1], call.Env().Undefined()),
                    compute::countMatches, present);
}

/// (region, predicate, limit, refuses more, callback)
Napi::Value find(const Call& call) {
  const Region region = toRegion(call[0]);
  const u64 limit = toCount(call[2]);
  const auto surplus = toFlag(call[3]) ? compute::Surplus::Refuse : compute::Surplus::Ignore;
  return startQuery(
      call, {region.read()}, toQuery(region, call[1], call.Env().Undefined()),
      [=](const Query& query) { return compute::findMatches(query, limit, surplus); },
      [](Napi::Env env, const std::vector<u64>& found) {
        return typedArrayOf<double>(env, found);
      });
}

/// (region, predicate, field, callback)
Napi::Value sum(const Call& call) {
  const Region region = toRegion(call[0]);
  return startQuery(call, {region.read()}, toQuery(region, call[1], call[2]), compute::sumMatches,
                    [](Napi::Env env, const compute::Total& total) {
                      return typedArrayOf<u64>(env, std::array{total.low, total.high});
                    });
}

/// (region, predicate, field, largest, callback)
Napi::Value extreme(const Call& call) {
  const Region region = toRegion(call[0]);
  Query query = toQuery(region, call[1], call[2]);
  query.order = Order(query.valueField(), toFlag(call[3]), Order::Nans::First);
  const auto answer = [](const Query& asked) {
    const std::optional<Ranked> best = compute::bestMatch(asked);
    return best ? std::vector{*best} : std::vector<Ranked>{};
  };
  return startQuery(call, {region.read()}, query, answer, presentRanked);
}

/// (region, predicate, field, largest, k, callback)
Napi::Value topK(const Call& call) {
  const Region region = toRegion(call[0]);
  Query query = toQuery(region, call[1], call[2]);
  query.order = Order(query.valueField(), toFlag(call[3]), Order::Nans::Last);
  const auto answer = [k = toCount(call[4])](const Query& asked) {
    return compute::bestMatches(asked, k);
  };
  return startQuery(call, {region.read()}, query, answer, presentRanked);
}

/// (region, predicate, target region, an earlier count's segments, callback)
Napi::Value copyMatches(const Call& call) {
  const Region region = toRegion(call[0]);
  const Region target = toRegion(call[2]);
  const Bytes bytes = toBytes(call[3]);
  std::vector<u32> counted(bytes.size() / sizeof(u32));
  std::ranges::copy(bytes.first(counted.size() * sizeof(u32)),
                    std::as_writable_bytes(std::span(counted)).begin());
  const auto answer = [slice = target.slice(), counted](const Query& query) {
    return compute::copyMatches(query, slice, counted);
  };
  return startQuery(call, {region.read(), target.written()},
                    toQuery(region, call[1], call.Env().Undefined()), answer, fromCount);
}

/// (region, field, flag, callback)
template <auto recompute>
Napi::Value byField(const Call& call) {
  const Region region = toRegion(call[0]);
  const compute::Slice slice = region.slice();
  const compute::Field field = toField(call[1], slice.elementBytes());
  const bool flag = toFlag(call[2]);
  return startJob(call, {region.recomputed()},
                  [=](const Operation&) { recompute(slice, field, flag); });
}

/// (array, field, indices, a bigint or the bytes of one delta for each index, callback)
Napi::Value addMany(const Call& call) {
  PagedArray& array = Attachment::from(call[0]).array();
  const compute::Field field = toField(call[1], array.storage().geometry().elementBytes);
  const auto batch = std::make_shared<IndexBatch>(array.storage(), toIndices(call[2]));
  const auto deltas = call[3].IsBigInt() ? compute::Deltas{toBits(call[3]), {}}
                                         : compute::Deltas{0, toBytes(call[3])};
  const OperationPtr operation = compute::planAdd(array.storage(), batch, field, deltas);
  array.submit(operation, *batch, Access::Write);
  return startAsync(operation, call[4]);
}

/// (source region, target region, callback)
Napi::Value copy(const Call& call) {
  const Region source = toRegion(call[0]);
  const Region target = toRegion(call[1]);
  return startJob(call, {target.written(), source.read()},
                  [=](const Operation&) { compute::copy(source.slice(), target.slice()); });
}

/// (sorted region, field, offsets' region, callback)
Napi::Value cellOffsets(const Call& call) {
  const Region sorted = toRegion(call[0]);
  const compute::Field field = toField(call[1], sorted.slice().elementBytes());
  const Region offsets = toRegion(call[2]);
  return startJob(call, {sorted.read(), offsets.written()}, [=](const Operation&) {
    compute::cellOffsets(sorted.slice(), field, offsets.slice());
  });
}

/// (region, transform, callback)
Napi::Value transform(const Call& call) {
  const Region target = toRegion(call[0]);
  Uses uses{target.recomputed()};
  const auto job = std::make_shared<const compute::Transform>(toTransform(target, call[1], uses));
  return startJob(call, uses, [job](const Operation&) { compute::transform(*job); });
}

}  // namespace

void registerCompute(Napi::Object exports) {
  exportFunction(exports, "setKernelFiles", setKernelFiles);
  exportFunction(exports, "count", count);
  exportFunction(exports, "find", find);
  exportFunction(exports, "sum", sum);
  exportFunction(exports, "extreme", extreme);
  exportFunction(exports, "topK", topK);
  exportFunction(exports, "copyMatches", copyMatches);
  exportFunction(exports, "scan", byField<compute::scan>);
  exportFunction(exports, "sort", byField<compute::sort>);
  exportFunction(exports, "addMany", addMany);
  exportFunction(exports, "copy", copy);
  exportFunction(exports, "cellOffsets", cellOffsets);
  exportFunction(exports, "transform", transform);
}

}  // namespace vma::addon
