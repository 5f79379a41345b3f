#include "os/shared_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "os/fork.hpp"

namespace ndverbs::os {
namespace {

// Each process that has the file open holds a read lock here, so that the last can remove it.
constexpr SharedFile::Range kPresence{std::uint64_t{1} << 62U};

struct flock file_lock(short type, SharedFile::Range range) {
  return {.l_type = type,
          .l_whence = SEEK_SET,
          .l_start = static_cast<off_t>(range.offset),
          .l_len = static_cast<off_t>(range.length)};
}

// Each network namespace has ports of its own, and so a file of its own.
std::string shared_path(const std::string& name) {
  struct stat network{};
  stat("/proc/thread-self/ns/net", &network);
  return "/dev/shm/" + name + "-" + std::to_string(geteuid()) + "-" +
         std::to_string(network.st_ino);
}

}  // namespace

struct SharedFile::State {
  ~State() { close_file(); }

  bool set_lock(int command, short type, Range range) const noexcept {
    struct flock request = file_lock(type, range);
    while (fcntl(file, command, &request) != 0) {
      if (errno != EINTR) return false;
    }
    return true;
  }

  void check(bool succeeded) const {
    if (!succeeded) throw std::system_error(errno, std::generic_category(), path);
  }

  // False if the file's last user has removed it meanwhile.
  bool open_file() {
    close_file();
    file = open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
    check(file >= 0);
    set_own_descriptor(file, true);
    struct stat status{};
    check(fstat(file, &status) == 0);
    if (!S_ISREG(status.st_mode) || status.st_uid != geteuid() || status.st_nlink > 1 ||
        (status.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
      throw std::system_error(EACCES, std::generic_category(), path + " is not this user's alone");
    }
    check(set_lock(F_OFD_SETLKW, F_RDLCK, kPresence) && fstat(file, &status) == 0);
    return status.st_nlink != 0;
  }

  void close_file() noexcept {
    if (file < 0) return;
    set_own_descriptor(file, false);
    close(file);
  }

  std::string path;
  std::size_t size;
  int file = -1;
};

SharedFile::SharedFile(const std::string& name, std::size_t size)
    : state_(new State{shared_path(name), size}) {
  while (!state_->open_file()) {
  }
  // With its pages reserved, a full file system cannot raise SIGBUS later.
  errno = posix_fallocate(state_->file, 0, static_cast<off_t>(size));
  state_->check(errno == 0);
  data_ = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, state_->file, 0);
  state_->check(data_ != MAP_FAILED);
  // A forked child's copy of the mapping would keep our locks after we have ended.
  madvise(data_, size, MADV_DONTFORK);
}

SharedFile::~SharedFile() {
  if (forked_at_work) return;
  munmap(data_, state_->size);
  unlock(kPresence);
  struct stat status{};
  if (try_lock(kPresence) && fstat(state_->file, &status) == 0 && status.st_nlink != 0) {
    unlink(state_->path.c_str());
  }
}

bool SharedFile::try_lock(Range range) noexcept {
  return state_->set_lock(F_OFD_SETLK, F_WRLCK, range);
}

bool SharedFile::lock(Range range) noexcept {
  return state_->set_lock(F_OFD_SETLKW, F_WRLCK, range);
}

void SharedFile::unlock(Range range) noexcept { state_->set_lock(F_OFD_SETLK, F_UNLCK, range); }

bool SharedFile::is_locked(Range range) const noexcept {
  struct flock request = file_lock(F_RDLCK, range);
  return fcntl(state_->file, F_OFD_GETLK, &request) == 0 && request.l_type != F_UNLCK;
}

}  // namespace ndverbs::os
