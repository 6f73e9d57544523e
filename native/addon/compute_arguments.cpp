#include "addon/compute_arguments.h"

#include <limits>

#include "addon/attachment.h"
#include "addon/call.h"

namespace vma::addon {
namespace {

using compute::Predicate;
using compute::Test;

Napi::Value member(Napi::Value object, const char* name) {
  require(object.IsObject(), "an object");
  return object.As<Napi::Object>().Get(name);
}

u32 toWord(Napi::Value value) {
  const u64 count = toCount(value);
  require(count <= std::numeric_limits<u32>::max(), "a number below 2^32");
  return static_cast<u32>(count);
}

std::vector<std::byte> copyOf(Napi::Value value) {
  const Bytes bytes = toBytes(value);
  return {bytes.begin(), bytes.end()};
}

Predicate::Step toStep(Napi::Value value, u64 elementBytes) {
  Predicate::Step step;
  Test& test = step.test;
  test.mode = static_cast<Test::Mode>(toWord(member(value, "mode")));
  test.ifTrue = toWord(member(value, "ifTrue"));
  test.ifFalse = toWord(member(value, "ifFalse"));
  if (test.mode == Test::Mode::BytesEqual) {
    test.field.offset = toWord(member(value, "offset"));
    step.operand = copyOf(member(value, "operand"));
    require(test.field.offset + step.operand.size() <= elementBytes, "bytes within the element");
    test.field.bytes = static_cast<u32>(step.operand.size());
    return step;
  }
  test.field = toField(member(value, "field"), elementBytes);
  if (test.mode == Test::Mode::KeyInList) {
    step.operand = copyOf(member(value, "keys"));
  } else {
    test.low = toBits(member(value, "low"));
    test.high = toBits(member(value, "high"));
  }
  return step;
}

compute::Table toTable(Napi::Value value, std::vector<PagedArray::Use>& uses) {
  compute::Table table;
  table.name = toText(member(value, "name"));
  if (const Napi::Value records = member(value, "records"); !records.IsUndefined()) {
    table.records = copyOf(records);
    table.elementBytes = toWord(member(value, "elementBytes"));
    require(table.elementBytes > 0, "an element's size");
    return table;
  }
  PagedArray& array = Attachment::from(member(value, "array")).array();
  table.storage = &array.storage();
  table.elementBytes = table.storage->geometry().elementBytes;
  uses.push_back(Region{&array, {0, table.length()}}.read());
  return table;
}

}  // namespace

u64 toBits(Napi::Value value) {
  require(value.IsBigInt(), "a bigint");
  bool isLossless = false;
  return value.As<Napi::BigInt>().Uint64Value(&isLossless);
}

Region toRegion(Napi::Value value) {
  const u64 start = toCount(member(value, "start"));
  const Range elements{start, start + toCount(member(value, "count"))};
  return {&Attachment::from(member(value, "array")).array(), elements};
}

compute::Field toField(Napi::Value value, u64 elementBytes) {
  return compute::Field::within(elementBytes, toCount(member(value, "offset")),
                                toCount(member(value, "bytes")), toCount(member(value, "kind")));
}

compute::Query toQuery(const Region& region, Napi::Value predicate, Napi::Value field) {
  compute::Query query;
  query.slice = region.slice();
  const u64 elementBytes = query.slice.elementBytes();
  std::vector<Predicate::Step> steps;
  for (const Napi::Value test : toList(member(predicate, "tests"))) {
    steps.push_back(toStep(test, elementBytes));
  }
  query.where = std::make_shared<Predicate>(steps, toWord(member(predicate, "first")));
  if (!field.IsUndefined()) query.field = toField(field, elementBytes);
  return query;
}

compute::Transform toTransform(const Region& target, Napi::Value value,
                               std::vector<PagedArray::Use>& uses) {
  compute::Transform job;
  job.source = toText(member(value, "source"));
  job.target = target.slice();
  job.worksInPlace = toFlag(member(value, "worksInPlace"));
  job.hasSmallElements = toFlag(member(value, "hasSmallElements"));
  job.groupSize = toCount(member(value, "groupSize"));
  for (const Napi::Value input : toList(member(value, "inputs"))) {
    const Region region{&Attachment::from(input).array(), target.elements};
    job.inputs.push_back(&region.array->storage());
    uses.push_back(region.read());
  }
  for (const Napi::Value table : toList(member(value, "tables"))) {
    job.tables.push_back(toTable(table, uses));
    require(job.tables.back().storage != job.target.storage, "a table other than the target");
  }
  for (const Napi::Value parameter : toList(member(value, "parameters"))) {
    job.parameters.push_back(copyOf(parameter));
  }
  return job;
}

}  // namespace vma::addon
