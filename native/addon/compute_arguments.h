// The arguments of the compute calls, as lib/compute/addon.ts types them.
#pragma once

#include <napi.h>

#include "compute/query.h"
#include "compute/transform.h"
#include "paging/paged_array.h"

namespace vma::addon {

/// A range of an array.
struct Region {
  PagedArray* array = nullptr;
  Range elements;

  compute::Slice slice() const { return {&array->storage(), elements}; }
  PagedArray::Use read() const { return {array, elements, Access::Read, false}; }
  PagedArray::Use written() const { return {array, elements, Access::Write, false}; }
  PagedArray::Use recomputed() const { return {array, elements, Access::Write, true}; }
};

/// Each throws Code::InvalidArgument for a value of another shape.
u64 toBits(Napi::Value value);
Region toRegion(Napi::Value value);
compute::Field toField(Napi::Value value, u64 elementBytes);
/// `field` may be undefined.
compute::Query toQuery(const Region& region, Napi::Value predicate, Napi::Value field);
/// Adds the inputs and the tables that are arrays to `uses`.
compute::Transform toTransform(const Region& target, Napi::Value value,
                               std::vector<PagedArray::Use>& uses);

}  // namespace vma::addon
