#include "addon/completions.h"

#include <array>
#include <bit>

#include "addon/environment.h"

namespace vma::addon {
namespace {

/// Other work waits this long for the event loop, at each of its turns.
constexpr std::chrono::microseconds kPollTime{20};

void check(Napi::Env env, napi_status status) {
  if (status != napi_ok) throw Napi::Error::New(env);
}

}  // namespace

Completions::Completions(Napi::Env env, Environment& environment)
    : env_(env), environment_(environment) {
  const auto name = Napi::String::New(env, "VirtualMultiArray");
  check(env, napi_create_threadsafe_function(env, nullptr, nullptr, name, /*max_queue_size*/ 0,
                                             /*initial_thread_count*/ 1, nullptr, nullptr, this,
                                             deliver, &signal_));
  check(env, napi_unref_threadsafe_function(env, signal_));
}

u64 Completions::add(const OperationPtr& operation, Effect effect, Napi::Value callback,
                     const std::vector<Napi::Value>& keep, MakeResult makeResult) {
  require(callback.IsFunction(), "a callback");
  Pending pending{operation,
                  effect,
                  Napi::Persistent(callback.As<Napi::Function>()),
                  {},
                  std::move(makeResult)};
  for (const Napi::Value value : keep) {
    pending.keep.push_back(Napi::Persistent(value));
  }
  if (pending_.empty()) check(env_, napi_ref_threadsafe_function(env_, signal_));
  const u64 ticket = nextTicket_++;
  pending_.emplace(ticket, std::move(pending));
  operation->onDone([this, ticket](const std::optional<Error>& /*failure*/) { noteEnd(ticket); });
  return ticket;
}

void Completions::noteEnd(u64 ticket) {
  if (u64 polling = kPolling; polled_.compare_exchange_strong(polling, ticket)) return;
  // It fails only when the thread is ending, and then nobody is listening.
  napi_call_threadsafe_function(signal_, std::bit_cast<void*>(ticket), napi_tsfn_nonblocking);
}

void Completions::poll() {
  polled_ = kPolling;
  spinFor(kPollTime, [this] { return polled_.load(std::memory_order_relaxed) != kPolling; });
  finish(polled_.exchange(kNotPolling));
}

void Completions::cancel(u64 ticket) {
  const auto entry = pending_.find(ticket);
  if (entry != pending_.end()) entry->second.operation->cancel();
}

void Completions::finish(u64 ticket) {
  const auto entry = pending_.extract(ticket);
  if (entry.empty()) return;
  const Pending& pending = entry.mapped();
  pending.operation->wait();
  if (pending_.empty()) check(env_, napi_unref_threadsafe_function(env_, signal_));

  std::array<napi_value, 2> arguments{env_.Undefined(), env_.Undefined()};
  std::optional<Error> failure = pending.operation->error();
  try {
    if (!failure && pending.makeResult) arguments[1] = pending.makeResult(env_);
  } catch (...) {
    failure = Error::from(std::current_exception());
  }
  if (failure) arguments[0] = environment_.makeError(*failure);
  if (arguments[0] != nullptr) callQuietly(pending.callback, arguments);
}

// The newest go first, so that none begins because one before it was cancelled.
void Completions::cancelUnseen() {
  for (auto entry = pending_.rbegin(); entry != pending_.rend(); ++entry) {
    if (entry->second.effect == Effect::OwnThread) entry->second.operation->cancel();
  }
}

void Completions::waitForAll() {
  for (const auto& [ticket, pending] : pending_) {
    pending.operation->wait();
  }
}

void Completions::abandon() {
  cancelUnseen();
  waitForAll();
  pending_.clear();
}

void Completions::deliver(napi_env env, napi_value /*unused*/, void* self, void* ticket) {
  if (env == nullptr) return;
  try {
    static_cast<Completions*>(self)->finish(std::bit_cast<u64>(ticket));
  } catch (const Napi::Error& error) {
    error.ThrowAsJavaScriptException();
  }
}

}  // namespace vma::addon
