// The host's side of kernels/sweep.cl.
#pragma once

#include <functional>
#include <vector>

#include "compute/desk.h"
#include "compute/query.h"
#include "compute/scratch.h"

namespace vma::compute {

/// Runs kernels over one part of a query. The part is cut into segments, one for each work-group,
/// and each segment takes a slot from the host or leaves one for it.
class Sweep : Immovable {
 public:
  /// Mirrors `Cut` in sweep.cl.
  struct Cut {
    u64 slabStart;
    u32 begin;
    u32 end;
    u32 origin;
    u32 segmentSize;
    u32 firstSlot;
    u32 unused;
  };

  /// Consecutive segments of one slab.
  struct Launch {
    Buffer* slab;
    Cut cut;
    u64 segments;
    /// The plan's segments before these.
    u64 before;

    Range localRange(u64 segment) const;
  };
  using Plan = std::vector<Launch>;

  struct Survey {
    /// One for each segment.
    std::vector<Slot> results;
    /// The kernel's notes, if there was room for all.
    std::optional<std::vector<Slot>> notes;
  };

  /// The index that `best_match` leaves for a segment without matches.
  static constexpr u64 kNoMatch = ~u64{0};

  enum class Kernels { Reduce, Scan, Compact };
  using Extras = std::initializer_list<KernelArgument>;

  Sweep(const Query& query, const Part& part);

  Desk& desk() { return desk_; }
  const Part& part() const { return part_; }

  /// Cuts local elements into enough segments to fill the card. Equal calls give equal plans.
  Plan plan(Range local) const;
  /// Segments then end at the multiples of `segmentSize` within their slab.
  Plan plan(Range local, u64 segmentSize) const;

  /// Builds the kernels now, which they otherwise are at their first launch.
  void prepare(Kernels kernels) { program(kernels); }
  /// Runs a kernel of reduce.cl, which may make `room` notes.
  Survey survey(const char* kernel, Plan plan, u32 room = 0, Extras extras = {});
  /// Gives each segment its input, and has `issue` start each launch's kernels. Returns when they
  /// are done: false if one of them set slot 0.
  bool deal(Plan plan, std::span<const Slot> inputs,
            const std::function<void(const Launch&)>& issue);
  void start(Kernels kernels, const char* kernel, const Launch& launch, Extras extras);

 private:
  enum class Filter : u32 { EveryElement, OneRange, ListOfTests };

  /// Mirrors `Query` in sweep.cl.
  struct Parameters {
    Field value;
    Field tested;
    u32 elementBytes = 0;
    Filter filter = Filter::ListOfTests;
    Order order;
    u64 low = 0;
    u64 width = 0;
    u32 negated = 0;
    u32 firstTest = 0;
  };

  static Parameters parametersOf(const Query& query);
  bool isSpecialized() const;
  bool loadsVectors() const;
  u64 granule() const;
  void append(Plan& plan, const Piece& piece, u64 origin, u64 segmentSize) const;
  Program& program(Kernels kernels);

  const Query& query_;
  const Part part_;
  const Parameters parameters_;
  Scratch scratch_;
  const Buffer* tests_ = nullptr;
  std::array<std::shared_ptr<Program>, 3> programs_;
  Desk desk_;
};

/// The number of matches in each segment of a plan, and where the few matches are, if they are few.
Sweep::Survey countSegments(Sweep& sweep, const Sweep::Plan& plan, u32 room);

/// Turns counts into what compact.cl takes: the matches before each segment, and in it.
std::vector<Slot> sharesOf(std::span<const Slot> counts);

}  // namespace vma::compute
