// The job runner and the host's algorithms, on two host cards.
#include <gtest/gtest.h>

#include <algorithm>
#include <future>
#include <numeric>
#include <random>

#include "algorithms/scan.h"
#include "algorithms/sort.h"
#include "fixture.h"

namespace vma::test {
namespace {

using namespace algorithms;
using namespace job;

constexpr u64 kLength = 5003;
constexpr Field kWord{0, sizeof(u32), Kind::Unsigned, true};

class Jobs : public testing::Test {
 protected:
  Jobs() {
    std::ranges::generate(words_, std::mt19937(1));
    all_.write(std::as_bytes(std::span(words_)));
  }

  std::shared_ptr<Job> newJob(Access access = Access::Write) {
    auto job = std::make_shared<Job>();
    job->uses.push_back({&fixture_.array, all_.elements, access});
    return job;
  }

  static Card* card(u64 number) { return immortal<Cards>().list[number]; }

  std::vector<u32> contents() const {
    std::vector<u32> found(kLength);
    all_.read(std::as_writable_bytes(std::span(found)));
    return found;
  }

  Fixture fixture_{{kLength, sizeof(u32), 37}, 1};
  const ArrayRange all_{&fixture_.array.storage(), {0, kLength}};
  std::vector<u32> words_ = std::vector<u32>(kLength);
};

TEST_F(Jobs, SortsOnBothCardsThenMergesAndScans) {
  const auto job = newJob();
  const Ranking ranking{kWord, true};
  std::vector<algorithms::Run> runs;
  Stage sorting;
  for (Shard& shard : all_.storage->shards()) {
    const u64 first = 3 * runs.size();
    for (const u64 bytesEach : {4, 4, 16}) {
      job->scratch.plan(shard.card(), shard.capacity() * bytesEach);
    }
    runs.push_back(
        {{all_.storage, &shard, {0, shard.capacity()}}, {nullptr, first}, {nullptr, first + 1}});
    sorting.push_back({&shard.card(), {sortRunOnHost(runs.back(), ranking, {nullptr, first + 2})}});
  }
  job->stages = {sorting,
                 {{card(1), {mergeRuns(runs, ranking, all_), scanOnHost(all_, kWord, true)}}}};
  submit(job)->run();

  std::ranges::sort(words_, std::greater());
  std::inclusive_scan(words_.begin(), words_.end(), words_.begin());
  EXPECT_EQ(contents(), words_);
}

TEST_F(Jobs, TakesItsSizesAndItsPathFromACounter) {
  const BufferName slab{&all_.storage->shards()[0], 0};
  for (const u64 count : {2, 5}) {
    const auto job = newJob(Access::Read);
    job->scratch.plan(*card(0), 0);
    const Counter counter{std::as_bytes(std::span(&count, 1))};
    const CountedSize size{counter, 4, sizeof(u32)};
    const auto output = std::make_shared<Output::element_type>();
    job->stages = {{{card(0),
                     {continueIf(counter, {3, 9}), allocate(0, size), copy(slab, {0, 16}, {}, 0),
                      downloadCounted({}, size, output)}}}};
    submit(job)->run();
    const ConstBytes expected = std::as_bytes(std::span(words_).first(count == 2 ? 0 : 4));
    EXPECT_TRUE(std::ranges::equal(*output, expected));
  }
}

TEST_F(Jobs, AFailedStageIsTheLast) {
  const auto job = newJob();
  std::array<std::byte, 4> bytes{};
  const BufferName slabOfOtherCard{&all_.storage->shards()[1], 0};
  job->stages = {{{card(0), {download(slabOfOtherCard, 0, bytes)}}},
                 {{card(1), {scanOnHost(all_, kWord, true)}}}};
  EXPECT_THROW(submit(job)->run(), Error);
  EXPECT_EQ(contents(), words_);
}

TEST_F(Jobs, CancellingWaitsNeitherForAClaimNorForALane) {
  std::promise<void> release;
  const auto slow = newJob(Access::Read);
  slow->stages = {{{card(0), {[&](Context&) { release.get_future().wait(); }}}}};
  const OperationPtr running = submit(slow);
  running->start();

  for (const Access access : {Access::Read, Access::Write}) {
    const auto job = newJob(access);
    job->stages = {{{card(0), {scanOnHost(all_, kWord, true)}}}};
    const OperationPtr waiting = submit(job);
    waiting->start();
    waiting->cancel();
    waiting->wait();
    EXPECT_TRUE(waiting->hasFailed());
  }
  release.set_value();
  running->wait();
  EXPECT_EQ(contents(), words_);
}

}  // namespace
}  // namespace vma::test
