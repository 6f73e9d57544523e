#include "compute/programs.h"

#include <mutex>

#include "base/error.h"
#include "compute/desk.h"

namespace vma::compute {
namespace {

struct Library {
  std::mutex mutex;
  std::map<std::string, std::string> files;
};

const std::string& textOf(const char* file) {
  auto& library = immortal<Library>();
  const std::lock_guard lock(library.mutex);
  const auto found = library.files.find(file);
  require(found != library.files.end(), "the kernel files to be loaded");
  return found->second;
}

}  // namespace

void setKernelFiles(std::map<std::string, std::string> files) {
  auto& library = immortal<Library>();
  const std::lock_guard lock(library.mutex);
  library.files.merge(files);
}

Source& Source::define(const std::string& name, const std::string& text) {
  definitions_ += "#define " + name + " " + text + "\n";
  return *this;
}

std::shared_ptr<Program> Source::build(Card& card, std::initializer_list<const char*> files) const {
  const DeviceInfo& info = card.info();
  if (info.maxWorkGroupSize < Desk::kGroup) {
    throw Error(Code::Unsupported, "Queries need work-groups of " + std::to_string(Desk::kGroup) +
                                       ", which " + info.name + " doesn't have");
  }
  Source source = *this;
  source.define("GROUP", Desk::kGroup);
  source.define("UNROLL", info.kind == DeviceKind::Gpu ? "_Pragma(\"unroll\")" : "");
  std::string text = source.definitions_ + textOf("field.cl");
  for (const char* file : files) {
    text += textOf(file);
  }
  return card.device()->compile(text, kQuiet);
}

std::string unsignedType(u64 bytes) {
  if (bytes <= 2) return bytes == 1 ? "uchar" : "ushort";
  return bytes == 4 ? "uint" : "ulong";
}

std::string initializerOf(const Field& field) {
  return "{" + std::to_string(field.offset) + ", " + std::to_string(field.bytes) + ", " +
         std::to_string(static_cast<u32>(field.kind)) + ", " + std::to_string(field.aligned) + "}";
}

bool canAddOn(const Card& card, const Field& field) {
  if (card.info().kind == DeviceKind::Host) return false;
  return !field.isFloat() || card.info().extensions.find("cl_khr_fp64") != std::string::npos;
}

std::shared_ptr<Program> elementKernels(Card& card) {
  return Source().define("Bits", "ulong").build(card, {"elements.cl"});
}

}  // namespace vma::compute
