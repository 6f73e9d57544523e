#include "engine/link_probe.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <limits>

#include "base/error.h"
#include "base/platform.h"
#include "engine/budget.h"

namespace vma {
namespace {

constexpr u64 kBulkSamples = 4;
constexpr u64 kSmallSamples = 64;

/// Whatever else the machine does can only add time, so the shortest sample is the truest.
template <typename Issue>
double shortestSeconds(u64 samples, Stream& stream, Issue issue) {
  double shortest = std::numeric_limits<double>::infinity();
  for (u64 sample = 0; sample < samples; ++sample) {
    const auto start = std::chrono::steady_clock::now();
    issue();
    stream.finish();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    shortest = std::min(shortest, elapsed.count());
  }
  return std::max(shortest, 1e-9);  // A coarse clock may not have moved.
}

/// Bytes that neither repeat nor compress.
u64 wordAt(u64 offset) {
  const u64 mixed = (offset + 1) * 0x9E3779B97F4A7C15;
  return mixed ^ (mixed >> 29);
}

void fillWithWords(Bytes memory) {
  for (u64 offset = 0; offset < memory.size(); offset += sizeof(u64)) {
    const u64 word = wordAt(offset);
    std::memcpy(&memory[offset], &word, sizeof word);
  }
}

bool holdsWords(ConstBytes memory) {
  for (u64 offset = 0; offset < memory.size(); offset += sizeof(u64)) {
    const u64 word = wordAt(offset);
    if (std::memcmp(&memory[offset], &word, sizeof word) != 0) return false;
  }
  return true;
}

}  // namespace

LinkRates measureLink(Card& card, u64 bytes) {
  require(bytes >= platform::kPageAlignment, "a page or more to measure with");
  const u64 size =
      wholeUnitsWithin(std::min(bytes, card.info().maxBufferBytes), platform::kPageAlignment);
  const Admission admission(std::array{Demand{&card, size}}, "The bandwidth test");
  const Card::Allocation buffer = card.allocate(size);
  const platform::PageMemory memory(size);
  const Bytes host = memory.bytes().first(size);
  const auto pin = card.device()->pin(host);
  const auto writing = card.device()->openStream(StreamRole::Upload, Optimizer::On);
  const auto reading = card.device()->openStream(StreamRole::Download, Optimizer::On);

  fillWithWords(host);
  const double write = shortestSeconds(kBulkSamples, *writing,
                                       [&] { writing->write(*buffer, 0, host.data(), {size}); });
  std::memset(host.data(), 0, size);
  const auto timeRead = [&](u64 samples, u64 count) {
    return shortestSeconds(samples, *reading,
                           [&] { reading->read(*buffer, 0, host.data(), {count}); });
  };
  const double read = timeRead(kBulkSamples, size);
  const double latency = timeRead(kSmallSamples, sizeof(u64));
  if (!holdsWords(host)) throw Error(Code::Device, card.info().name + " returned wrong bytes");

  const auto amount = static_cast<double>(size);
  return {amount / read, amount / write, latency * 1e6};
}

}  // namespace vma
