// Times CUB, and a naive scan, on random u32. It checks every result, and prints JSON:
//   vma-cub DEVICE_NAME WORK:LENGTH...  →  { "WORK:LENGTH": { "device": ms, "wall": ms }, ... }
// "device" is the kernels' own time, and "wall" that from the call to the end of the wait.
#include <thrust/count.h>
#include <thrust/device_vector.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/tabulate.h>
#include <thrust/transform_reduce.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cub/cub.cuh>
#include <iostream>
#include <map>
#include <random>
#include <stdexcept>
#include <string>

namespace {

using Words = thrust::device_vector<uint32_t>;

constexpr int kSamples = 9;

// The same warm-up as the library's calls get, in bench/harness/timing.ts.
constexpr auto kWarmUpTime = std::chrono::milliseconds(100);
constexpr int kWarmUpCalls = 200;

struct Times {
  float device;
  float wall;
};

void Check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

void Expect(bool holds) {
  if (!holds) throw std::runtime_error("A wrong result came back");
}

class Event {
 public:
  Event() { Check(cudaEventCreate(&event_)); }
  ~Event() { cudaEventDestroy(event_); }
  Event(const Event&) = delete;
  operator cudaEvent_t() const { return event_; }

 private:
  cudaEvent_t event_ = nullptr;
};

template <typename Work>
void WarmUp(Work work) {
  work();
  Check(cudaDeviceSynchronize());
  const auto deadline = std::chrono::steady_clock::now() + kWarmUpTime;
  for (int call = 0; call < kWarmUpCalls && std::chrono::steady_clock::now() < deadline; ++call) {
    work();
    Check(cudaDeviceSynchronize());
  }
}

template <typename Work>
Times Median(Work work) {
  std::array<float, kSamples> device{};
  std::array<float, kSamples> wall{};
  const Event begin;
  const Event end;
  WarmUp(work);
  for (int sample = 0; sample < kSamples; ++sample) {
    Check(cudaEventRecord(begin));
    work();
    Check(cudaEventRecord(end));
    Check(cudaEventSynchronize(end));
    Check(cudaEventElapsedTime(&device[sample], begin, end));

    const auto start = std::chrono::steady_clock::now();
    work();
    Check(cudaDeviceSynchronize());
    const auto elapsed = std::chrono::steady_clock::now() - start;
    wall[sample] = std::chrono::duration<float, std::milli>(elapsed).count();
  }
  std::sort(device.begin(), device.end());
  std::sort(wall.begin(), wall.end());
  return {device[kSamples / 2], wall[kSamples / 2]};
}

// A CUB call is made twice: to learn how much scratch it needs, and with it.
template <typename Call>
Times TimeCub(Call call) {
  size_t bytes = 0;
  Check(call(nullptr, bytes));
  thrust::device_vector<char> scratch(bytes);
  return Median([&] { Check(call(scratch.data().get(), bytes)); });
}

struct RandomWord {
  uint64_t seed;
  __device__ uint32_t operator()(uint64_t index) const {
    uint64_t bits = (seed + index) * 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    return static_cast<uint32_t>(((bits ^ (bits >> 27)) * 0x94D049BB133111EB) >> 32);
  }
};

struct IsLow {
  __device__ bool operator()(uint32_t word) const { return word < 0x80000000U; }
};

// Wraps, as CUB's sum of u32 does. With `only_low`, the other words count as 0.
struct Term {
  bool only_low;
  __device__ uint32_t operator()(uint32_t word) const {
    return only_low && !IsLow()(word) ? 0 : word;
  }
};

struct Add {
  __host__ __device__ uint32_t operator()(uint32_t a, uint32_t b) const { return a + b; }
};

uint32_t SumOf(const Words& words, size_t count, bool only_low = false) {
  return thrust::transform_reduce(words.begin(), words.begin() + count, Term{only_low}, 0U, Add());
}

struct BreaksInclusiveScan {
  const uint32_t* words;
  const uint32_t* sums;
  __device__ bool operator()(size_t i) const {
    return sums[i] != words[i] + (i > 0 ? sums[i - 1] : 0);
  }
};

struct Descends {
  const uint32_t* words;
  __device__ bool operator()(size_t i) const { return i > 0 && words[i] < words[i - 1]; }
};

template <typename Predicate>
void ExpectNowhere(size_t length, Predicate predicate) {
  const thrust::counting_iterator<size_t> first(0);
  Expect(thrust::count_if(first, first + length, predicate) == 0);
}

Times Reduce(const Words& words) {
  Words sum(1);
  const auto time_with = [&](auto length) {
    return TimeCub([&](void* scratch, size_t& bytes) {
      return cub::DeviceReduce::Sum(scratch, bytes, words.data().get(), sum.data().get(), length);
    });
  };
  // CUB indexes with the type of the length, so it gets the cheaper 32 bits where they suffice.
  const Times times = words.size() <= INT32_MAX ? time_with(static_cast<uint32_t>(words.size()))
                                                : time_with(words.size());
  Expect(sum[0] == SumOf(words, words.size()));
  return times;
}

Times Scan(const Words& words) {
  Words sums(words.size());
  const Times times = TimeCub([&](void* scratch, size_t& bytes) {
    return cub::DeviceScan::ExclusiveSum(scratch, bytes, words.data().get(), sums.data().get(),
                                         static_cast<uint32_t>(words.size()));
  });
  ExpectNowhere(words.size() - 1, BreaksInclusiveScan{words.data().get(), sums.data().get() + 1});
  return times;
}

Times Select(const Words& words) {
  Words kept(words.size());
  Words count(1);
  const Times times = TimeCub([&](void* scratch, size_t& bytes) {
    return cub::DeviceSelect::If(scratch, bytes, words.data().get(), kept.data().get(),
                                 count.data().get(), words.size(), IsLow());
  });
  Expect(SumOf(kept, count[0]) == SumOf(words, words.size(), true));
  return times;
}

Times Sort(const Words& words) {
  Words sorted(words.size());
  const Times times = TimeCub([&](void* scratch, size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(scratch, bytes, words.data().get(), sorted.data().get(),
                                          static_cast<uint32_t>(words.size()));
  });
  ExpectNowhere(words.size(), Descends{sorted.data().get()});
  Expect(SumOf(sorted, words.size()) == SumOf(words, words.size()));
  return times;
}

__global__ void AddFromBehind(const uint32_t* from, uint32_t* to, size_t length, size_t distance) {
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < length) to[i] = from[i] + (i >= distance ? from[i - distance] : 0);
}

// The textbook's first scan: log2(n) passes over everything, so n log n additions.
Times NaiveScan(const Words& words) {
  constexpr size_t kBlock = 256;
  const size_t length = words.size();
  std::array<Words, 2> sides{Words(length), Words(length)};
  const uint32_t* from = nullptr;
  const Times times = Median([&] {
    from = words.data().get();
    for (size_t pass = 0; (size_t{1} << pass) < length; ++pass) {
      uint32_t* to = sides[pass % 2].data().get();
      AddFromBehind<<<(length + kBlock - 1) / kBlock, kBlock>>>(from, to, length,
                                                                size_t{1} << pass);
      from = to;
    }
    Check(cudaGetLastError());
  });
  ExpectNowhere(length, BreaksInclusiveScan{words.data().get(), from});
  return times;
}

void ChooseDevice(const std::string& name) {
  int count = 0;
  Check(cudaGetDeviceCount(&count));
  for (int device = 0; device < count; ++device) {
    cudaDeviceProp properties{};
    Check(cudaGetDeviceProperties(&properties, device));
    if (name == properties.name) return Check(cudaSetDevice(device));
  }
  throw std::runtime_error("No CUDA device is named " + name);
}

Times Measure(const std::string& job) {
  const std::map<std::string, Times (*)(const Words&)> works{
      {"reduce", Reduce}, {"scan", Scan}, {"select", Select}, {"sort", Sort}, {"naive", NaiveScan}};
  const size_t colon = job.find(':');
  Words words(std::stoull(job.substr(colon + 1)));
  thrust::tabulate(words.begin(), words.end(), RandomWord{std::random_device()()});
  return works.at(job.substr(0, colon))(words);
}

}  // namespace

int main(int count, char** arguments) try {
  if (count < 3) throw std::runtime_error("Usage: vma-cub DEVICE_NAME WORK:LENGTH...");
  ChooseDevice(arguments[1]);
  for (int n = 2; n < count; ++n) {
    const Times times = Measure(arguments[n]);
    std::cout << (n == 2 ? "{" : ",") << "\n  \"" << arguments[n]
              << "\": {\"device\": " << times.device << ", \"wall\": " << times.wall << "}";
  }
  std::cout << "\n}\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
