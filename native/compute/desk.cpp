#include "compute/desk.h"

#include <map>
#include <mutex>

#include "base/platform.h"

namespace vma::compute {
namespace {

constexpr u64 kBoardBytes = Desk::kSlots * sizeof(Slot);

}  // namespace

struct Desk::Kit {
  std::unique_ptr<platform::PageMemory> mailbox;
  std::unique_ptr<Pin> pin;
  std::unique_ptr<Buffer> board;
  std::unique_ptr<Stream> stream;
  /// The next idle kit of this card.
  std::unique_ptr<Kit> next;
};

struct Desk::Pool {
  std::mutex mutex;
  std::map<const Card*, std::unique_ptr<Kit>> idle;
};

Desk::Desk(Card& card) : card_(card) {
  auto& pool = immortal<Pool>();
  const std::lock_guard lock(pool.mutex);
  std::unique_ptr<Kit>& first = pool.idle[&card];
  kit_ = first ? std::move(first) : std::make_unique<Kit>();
  first = std::move(kit_->next);
}

Desk::~Desk() {
  if (!isIdle_) kit_->stream->abandon();
  auto& pool = immortal<Pool>();
  const std::lock_guard lock(pool.mutex);
  std::unique_ptr<Kit>& first = pool.idle.find(&card_)->second;
  kit_->next = std::move(first);
  first = std::move(kit_);
}

Stream& Desk::stream() {
  if (!kit_->stream) kit_->stream = card_.device()->openStream(StreamRole::Writing);
  isIdle_ = false;
  return *kit_->stream;
}

// The host memory of a failed command may be about to go, so a failure waits here and now.
void Desk::finish() {
  if (isIdle_) return;
  isIdle_ = true;
  try {
    kit_->stream->finish();
  } catch (...) {
    kit_->stream->abandon();
    throw;
  }
}

void Desk::launch(Program& program, const std::string& kernel,
                  std::initializer_list<KernelArgument> arguments, u64 groups) {
  stream().launch(program, kernel, arguments, {groups, kGroup});
}

Buffer& Desk::board() {
  if (!kit_->board) kit_->board = card_.device()->allocate(kBoardBytes);
  return *kit_->board;
}

std::span<Slot> Desk::mailbox() {
  if (!kit_->mailbox) kit_->mailbox = std::make_unique<platform::PageMemory>(kBoardBytes);
  if (!kit_->pin) kit_->pin = card_.device()->pin(kit_->mailbox->bytes());
  return {reinterpret_cast<Slot*>(kit_->mailbox->bytes().data()), kSlots};
}

void Desk::post(u64 slots) {
  const ConstBytes source = std::as_bytes(mailbox().first(slots));
  stream().write(board(), 0, source.data(), {source.size()});
}

std::span<const Slot> Desk::fetch(u64 slots) {
  const std::span<Slot> fetched = mailbox().first(slots);
  download(board(), 0, std::as_writable_bytes(fetched));
  return fetched;
}

void Desk::upload(Buffer& target, u64 offset, ConstBytes source) {
  if (!source.empty()) stream().write(target, offset, source.data(), {source.size()});
  finish();
}

void Desk::download(const Buffer& source, u64 offset, Bytes target) {
  if (!target.empty()) stream().read(source, offset, target.data(), {target.size()});
  finish();
}

}  // namespace vma::compute
