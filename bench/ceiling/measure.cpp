#include "measure.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <random>
#include <stdexcept>
#include <vector>

#include "sampling.h"

namespace ceiling {
namespace {

constexpr const char* kCopyKernel = R"(
  kernel void copy(global const uint4* from, global uint4* to) {
    to[get_global_id(0)] = from[get_global_id(0)];
  })";

double Rate(size_t bytes, const auto& work) {
  return static_cast<double>(bytes) / MedianSeconds(work);
}

void FillRandom(std::span<std::byte> bytes) {
  std::mt19937_64 random(std::random_device{}());
  for (size_t at = 0; at + sizeof(uint64_t) <= bytes.size(); at += sizeof(uint64_t)) {
    const uint64_t word = random();
    std::memcpy(&bytes[at], &word, sizeof word);
  }
}

void Clear(std::span<std::byte> bytes) {
  std::memset(bytes.data(), 0, bytes.size());
}

void ExpectEqual(std::span<const std::byte> actual, std::span<const std::byte> expected) {
  if (std::memcmp(actual.data(), expected.data(), actual.size()) != 0) {
    throw std::runtime_error("The device returned wrong bytes");
  }
}

}  // namespace

Link::Link(const Device& device, size_t bytes)
    : device_(device),
      bytes_(bytes),
      queue_(device.NewQueue()),
      source_(device, bytes),
      target_(device, bytes),
      stored_(device.NewBuffer(bytes)) {
  FillRandom(source_.Bytes());
  Write(queue_, stored_, 0, source_.Bytes());
}

double Link::PageReadSeconds(size_t page_bytes) {
  const size_t reads = std::clamp<size_t>(bytes_ / page_bytes, 8, 1000);
  const std::span<std::byte> frame = target_.Bytes().first(page_bytes);
  std::mt19937_64 random(std::random_device{}());
  size_t offset = 0;
  const double seconds = MedianSeconds([&] {
    for (size_t read = 0; read < reads; ++read) {
      offset = random() % (bytes_ / page_bytes) * page_bytes;
      Read(queue_, stored_, offset, frame);
    }
  });
  ExpectEqual(frame, source_.Bytes().subspan(offset, page_bytes));
  return seconds / static_cast<double>(reads);
}

Rates Link::Pinned() {
  return WriteAndRead(source_.Bytes(), target_.Bytes());
}

Rates Link::Pageable() {
  std::vector<std::byte> source(source_.Bytes().begin(), source_.Bytes().end());
  std::vector<std::byte> target(bytes_);
  return WriteAndRead(source, target);
}

double Link::BothWays() {
  constexpr size_t kDepth = 2;
  const Queue uploads = device_.NewQueue();
  const Buffer uploaded = device_.NewBuffer(bytes_);
  Clear(target_.Bytes());
  const double rate = Rate(2 * kDepth * bytes_, [&] {
    for (size_t copy = 0; copy < kDepth; ++copy) {
      Write(uploads, uploaded, 0, source_.Bytes(), CL_FALSE);
      Read(queue_, stored_, 0, target_.Bytes(), CL_FALSE);
      Flush(uploads);
      Flush(queue_);
    }
    Finish(uploads);
    Finish(queue_);
  });
  ExpectEqual(target_.Bytes(), source_.Bytes());
  ExpectSourceIn(uploaded, 0);
  return rate;
}

double Link::ReadThenWrite(size_t step_bytes) {
  const std::span<std::byte> step = target_.Bytes().first(step_bytes);
  const size_t steps = bytes_ / step_bytes;
  const double rate = Rate(steps * step_bytes, [&] {
    for (size_t index = 0; index < steps; ++index) {
      Read(queue_, stored_, index * step_bytes, step);
      Write(queue_, stored_, index * step_bytes, step);
    }
    Finish(queue_);
  });
  ExpectSourceIn(stored_, 0);
  return rate;
}

double Link::DeviceCopy(size_t copy_bytes) {
  constexpr size_t kDepth = 4;  // Hides the time of a launch.
  const size_t parts = std::max<size_t>(1, std::min(copy_bytes, device_.MaxBufferBytes()) / bytes_);
  const size_t total = parts * bytes_;
  const Buffer from = device_.NewBuffer(total);
  for (size_t part = 0; part < parts; ++part) {
    Write(queue_, from, part * bytes_, source_.Bytes());
  }

  const auto measure = [&](const auto& enqueue_copy) {
    const Buffer to = device_.NewBuffer(total);
    Clear(target_.Bytes());
    Write(queue_, to, total - bytes_, target_.Bytes());
    const double rate = Rate(2 * kDepth * total, [&] {
      for (size_t copy = 0; copy < kDepth; ++copy) {
        enqueue_copy(from.get(), to.get());
      }
      Finish(queue_);
    });
    ExpectSourceIn(to, total - bytes_);
    return rate;
  };

  const double by_driver = measure([&](cl_mem source, cl_mem target) {
    Check(clEnqueueCopyBuffer(queue_.get(), source, target, 0, 0, total, 0, nullptr, nullptr),
          "clEnqueueCopyBuffer");
  });
  const Kernel kernel = device_.NewKernel(kCopyKernel, "copy");
  const double by_kernel = measure([&](cl_mem source, cl_mem target) {
    const size_t items = total / sizeof(cl_uint4);
    Check(clSetKernelArg(kernel.get(), 0, sizeof(cl_mem), &source), "clSetKernelArg");
    Check(clSetKernelArg(kernel.get(), 1, sizeof(cl_mem), &target), "clSetKernelArg");
    Check(clEnqueueNDRangeKernel(queue_.get(), kernel.get(), 1, nullptr, &items, nullptr, 0,
                                 nullptr, nullptr),
          "clEnqueueNDRangeKernel");
  });
  return std::max(by_driver, by_kernel);
}

Rates Link::WriteAndRead(std::span<std::byte> source, std::span<std::byte> target) {
  const Buffer buffer = device_.NewBuffer(bytes_);
  Clear(target);
  // Zeroed first: a new buffer may reuse memory that already holds the expected bytes.
  Write(queue_, buffer, 0, target);
  const double write = Rate(bytes_, [&] {
    Write(queue_, buffer, 0, source);
    Finish(queue_);  // A blocking write only promises that the source may be reused.
  });
  const double read = Rate(bytes_, [&] { Read(queue_, buffer, 0, target); });
  ExpectEqual(target, source);
  return {.read = read, .write = write};
}

void Link::ExpectSourceIn(const Buffer& buffer, size_t offset) {
  Clear(target_.Bytes());
  Read(queue_, buffer, offset, target_.Bytes());
  ExpectEqual(target_.Bytes(), source_.Bytes());
}

}  // namespace ceiling
