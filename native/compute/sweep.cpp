#include "compute/sweep.h"

#include "compute/programs.h"

namespace vma::compute {
namespace {

// These two mirror sweep.cl.
constexpr u64 kRounds = 4;
constexpr u64 kVectorBytes = 16;

/// Short segments let the compute units end at about the same time, but the host goes through every
/// segment's result. So each of many slabs gets only enough to keep the memory busy.
constexpr u64 kMostSegmentsPerUnit = 16;
constexpr u64 kFewestSegmentsPerUnit = 4;
constexpr u64 kMostSegmentsInLaunch = Desk::kSlots / 4;
/// Elements so large that a tile of them exceeds this are shared out in less than tiles.
constexpr u64 kMostGranuleBytes = 256 * kKiB;

/// Calls `visit(launches, slots in use)` for runs of launches whose slots fit the board together.
template <typename Visit>
void forEachBoardful(Sweep::Plan& plan, u64 firstSlot, Visit visit) {
  for (auto begin = plan.begin(); begin != plan.end();) {
    u64 slots = firstSlot;
    auto end = begin;
    for (; end != plan.end() && slots + end->segments <= Desk::kSlots; ++end) {
      end->cut.firstSlot = static_cast<u32>(slots);
      slots += end->segments;
    }
    visit(std::span(begin, end), slots);
    begin = end;
  }
}

}  // namespace

Range Sweep::Launch::localRange(u64 segment) const {
  const u64 start = cut.origin + segment * cut.segmentSize;
  return {cut.slabStart + std::max<u64>(start, cut.begin),
          cut.slabStart + std::min<u64>(start + cut.segmentSize, cut.end)};
}

Sweep::Sweep(const Query& query, const Part& part)
    : query_(query), part_(part), parameters_(parametersOf(query)), desk_(part.card()) {
  if (parameters_.filter != Filter::ListOfTests) return;
  const ConstBytes image = query.where->image();
  const Scratch::Ticket tests = scratch_.plan(part.card(), image.size());
  scratch_.take("The condition");
  desk_.upload(scratch_[tests], 0, image);
  tests_ = &scratch_[tests];
}

Sweep::Parameters Sweep::parametersOf(const Query& query) {
  Parameters parameters;
  parameters.elementBytes = static_cast<u32>(query.slice.elementBytes());
  parameters.order = query.order;
  parameters.firstTest = query.where->first();
  parameters.tested = query.valueField();
  if (query.where->first() == Predicate::kAccept) parameters.filter = Filter::EveryElement;
  if (const std::optional<Test> test = query.where->soleRange()) {
    parameters.filter = Filter::OneRange;
    parameters.tested = test->field;
    parameters.low = test->low;
    parameters.width = test->high - test->low;
    parameters.negated = test->ifTrue == Predicate::kReject ? 1 : 0;
  }
  parameters.value = query.field.value_or(parameters.tested);
  return parameters;
}

bool Sweep::isSpecialized() const {
  return part_.local.size() >= kLongJob;
}

bool Sweep::loadsVectors() const {
  return isSpecialized() && parameters_.filter != Filter::ListOfTests &&
         parameters_.value.bytes == parameters_.elementBytes &&
         parameters_.tested.bytes == parameters_.elementBytes;
}

u64 Sweep::granule() const {
  const u64 lanes = loadsVectors() ? kVectorBytes / parameters_.elementBytes : 1;
  const u64 tile = kRounds * Desk::kGroup * lanes;
  return std::clamp<u64>(kMostGranuleBytes / parameters_.elementBytes, 1, tile);
}

Sweep::Plan Sweep::plan(Range local) const {
  const std::vector<Piece> pieces = part_.narrowedTo(local).pieces();
  const u64 perUnit = pieces.size() > 2 ? kFewestSegmentsPerUnit : kMostSegmentsPerUnit;
  const u64 segments = perUnit * part_.card().info().computeUnits;
  Plan plan;
  for (const Piece& piece : pieces) {
    const u64 origin = piece.begin - piece.begin % granule();
    const u64 size = divideUp(piece.begin + piece.count - origin, segments);
    append(plan, piece, origin, roundUp(size, granule()));
  }
  return plan;
}

Sweep::Plan Sweep::plan(Range local, u64 segmentSize) const {
  Plan plan;
  for (const Piece& piece : part_.narrowedTo(local).pieces()) {
    append(plan, piece, piece.begin - piece.begin % segmentSize, segmentSize);
  }
  return plan;
}

void Sweep::append(Plan& plan, const Piece& piece, u64 origin, u64 segmentSize) const {
  const Range whole{origin, u64{piece.begin} + piece.count};
  for (const Range range : cutInto(whole, kMostSegmentsInLaunch * segmentSize)) {
    const Cut cut{piece.slabStart,
                  std::max(piece.begin, static_cast<u32>(range.begin)),
                  static_cast<u32>(range.end),
                  static_cast<u32>(range.begin),
                  static_cast<u32>(segmentSize),
                  0,
                  0};
    const u64 before = plan.empty() ? 0 : plan.back().before + plan.back().segments;
    plan.push_back({piece.slab, cut, divideUp(range.size(), segmentSize), before});
  }
}

Sweep::Survey Sweep::survey(const char* kernel, Plan plan, u32 room, Extras extras) {
  if (room > 0) desk_.clearFirstSlot();
  Survey survey;
  forEachBoardful(plan, 1 + room, [&](std::span<const Launch> launches, u64 slots) {
    query_.stopIfCancelled();
    for (const Launch& launch : launches) {
      start(Kernels::Reduce, kernel, launch, extras);
      // The card starts on the first slab while the others are being issued.
      if (launches.size() > 1 && &launch == launches.data()) desk_.stream().mark();
    }
    const std::span<const Slot> board = desk_.fetch(slots);
    survey.results.insert(survey.results.end(), board.begin() + 1 + room, board.end());
    survey.notes.reset();
    if (room > 0 && board[0].x <= room) survey.notes.emplace(&board[1], &board[1] + board[0].x);
  });
  return survey;
}

bool Sweep::deal(Plan plan, std::span<const Slot> inputs,
                 const std::function<void(const Launch&)>& issue) {
  bool isSound = true;
  forEachBoardful(plan, 1, [&](std::span<const Launch> launches, u64 slots) {
    query_.stopIfCancelled();
    desk_.mailbox()[0] = {};
    std::ranges::copy(inputs.subspan(launches[0].before, slots - 1), &desk_.mailbox()[1]);
    desk_.post(slots);
    for (const Launch& launch : launches) {
      issue(launch);
    }
    isSound = desk_.fetch(1)[0].x == 0 && isSound;
  });
  return isSound;
}

void Sweep::start(Kernels kernels, const char* kernel, const Launch& launch, Extras extras) {
  std::vector<KernelArgument> arguments{launch.slab, byValue(parameters_), tests_,
                                        byValue(launch.cut), &desk_.board()};
  arguments.insert(arguments.end(), extras);
  desk_.stream().launch(program(kernels), kernel, arguments, {launch.segments, Desk::kGroup});
}

Program& Sweep::program(Kernels kernels) {
  std::shared_ptr<Program>& built = programs_[static_cast<u64>(kernels)];
  if (built) return *built;

  const Parameters& shape = parameters_;
  const bool isNarrow = isSpecialized() && shape.filter != Filter::ListOfTests &&
                        std::max(shape.value.bytes, shape.tested.bytes) <= 4;
  Source source;
  source.define("Bits", isNarrow ? "uint" : "ulong");
  if (isSpecialized()) {
    source.define("FIXED_SHAPE", "{" + initializerOf(shape.value) + ", " +
                                     initializerOf(shape.tested) + ", " +
                                     std::to_string(shape.elementBytes) + ", " +
                                     std::to_string(static_cast<u32>(shape.filter)) + "}");
  }
  if (loadsVectors()) source.define("Lane", unsignedType(shape.elementBytes));

  Card& card = part_.card();
  if (kernels == Kernels::Reduce) {
    built = source.build(card, {"sweep.cl", "reduce.cl"});
  } else if (kernels == Kernels::Scan) {
    source.define("Sum", isNarrow && !shape.value.isFloat() ? "uint" : "ulong");
    built = source.build(card, {"sweep.cl", "group_scan.cl", "scan.cl"});
  } else {
    built = source.define("Sum", "uint").build(card, {"sweep.cl", "group_scan.cl", "compact.cl"});
  }
  return *built;
}

Sweep::Survey countSegments(Sweep& sweep, const Sweep::Plan& plan, u32 room) {
  return sweep.survey("count_matches", plan, room, {byValue(room)});
}

std::vector<Slot> sharesOf(std::span<const Slot> counts) {
  std::vector<Slot> shares;
  shares.reserve(counts.size());
  u64 before = 0;
  for (const Slot& count : counts) {
    shares.push_back({before, count.x});
    before += count.x;
  }
  return shares;
}

}  // namespace vma::compute
