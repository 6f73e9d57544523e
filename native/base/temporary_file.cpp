#include "base/temporary_file.h"

#include <fcntl.h>

#include <cerrno>
#include <system_error>

#include "base/error.h"

#ifdef _WIN32
#include <io.h>
#include <sys/stat.h>

#include <filesystem>
#else
#include <unistd.h>
#endif

namespace vma::platform {
namespace {

#ifdef _WIN32

std::FILE* createUnnamed(const std::string& path) {
  const std::filesystem::path wide(std::u8string(path.begin(), path.end()));
  const int flags = _O_CREAT | _O_EXCL | _O_RDWR | _O_BINARY | _O_TEMPORARY | _O_NOINHERIT;
  const int descriptor = _wopen(wide.c_str(), flags, _S_IREAD | _S_IWRITE);
  if (descriptor < 0) return nullptr;
  std::FILE* file = _fdopen(descriptor, "r+b");
  if (file == nullptr) _close(descriptor);
  return file;
}

bool seek(std::FILE* file, u64 offset) {
  return _fseeki64(file, static_cast<std::int64_t>(offset), SEEK_SET) == 0;
}

#else

std::FILE* createUnnamed(const std::string& path) {
  const int descriptor = open(path.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
  if (descriptor < 0) return nullptr;
  unlink(path.c_str());
  std::FILE* file = fdopen(descriptor, "r+b");
  if (file == nullptr) close(descriptor);
  return file;
}

bool seek(std::FILE* file, u64 offset) {
  return fseeko(file, static_cast<off_t>(offset), SEEK_SET) == 0;
}

#endif

}  // namespace

void TemporaryFile::Close::operator()(std::FILE* file) const {
  std::fclose(file);
}

TemporaryFile::TemporaryFile(std::string path)
    : path_(std::move(path)), file_(createUnnamed(path_)) {
  check(file_ != nullptr);
}

Range TemporaryFile::append(ConstBytes bytes) {
  std::FILE* file = file_.get();
  check(seek(file, size_) && std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size() &&
        std::fflush(file) == 0);
  size_ += bytes.size();
  return {size_ - bytes.size(), size_};
}

void TemporaryFile::read(u64 offset, Bytes target) {
  std::FILE* file = file_.get();
  check(seek(file, offset) && std::fread(target.data(), 1, target.size(), file) == target.size());
}

void TemporaryFile::check(bool succeeded) const {
  if (succeeded) return;
  const std::string reason = std::generic_category().message(errno);
  throw Error(Code::OutOfMemory, "The temporary file " + path_ + " can't be used: " + reason);
}

}  // namespace vma::platform
