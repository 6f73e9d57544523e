// How every measurement is timed.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>

namespace ceiling {

constexpr int kSamples = 7;

// The longest warm-up that any row of the library gets, in bench/harness/timing.ts.
constexpr auto kWarmUpTime = std::chrono::milliseconds(100);
constexpr int kWarmUpCalls = 200;

void WarmUp(const auto& work) {
  work();
  const auto deadline = std::chrono::steady_clock::now() + kWarmUpTime;
  for (int call = 0; call < kWarmUpCalls && std::chrono::steady_clock::now() < deadline; ++call) {
    work();
  }
}

double MedianSeconds(const auto& work) {
  WarmUp(work);
  std::array<double, kSamples> seconds{};
  for (double& sample : seconds) {
    const auto start = std::chrono::steady_clock::now();
    work();
    sample = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(seconds);
  return seconds[kSamples / 2];
}

}  // namespace ceiling
