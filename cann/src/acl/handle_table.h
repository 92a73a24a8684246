#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "acl/status.h"

namespace segbin::acl {

/// A value that no other handle of any kind has had. It looks like an aligned pointer, but lies in
/// the half of the address space where a program has no objects.
inline void* new_handle() noexcept {
  static std::atomic<std::uintptr_t> next = std::numeric_limits<std::uintptr_t>::max() / 2 + 1;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is compared, never followed.
  return reinterpret_cast<void*>(next.fetch_add(alignof(std::max_align_t)));
}

/// The live objects of one kind, by handle. A call shares ownership of those that it uses, so
/// another thread may destroy a handle at any moment.
///
/// Tables are allocated and never freed, since a program's static destructors may call in.
template <typename Object>
class HandleTable {
 public:
  /// A null handle fails with `null_status`, and an unknown one with `stale_status`.
  HandleTable(int null_status, int stale_status, const char* stale_reason)
      : null_status_(null_status), stale_status_(stale_status), stale_reason_(stale_reason) {}

  void* add(std::shared_ptr<Object> object) {
    void* const handle = new_handle();
    const std::scoped_lock lock(mutex_);
    objects_.emplace(handle, std::move(object));
    return handle;
  }

  /// `name` is the argument's, for the message.
  std::shared_ptr<Object> get(const void* handle, const char* name) const {
    const std::scoped_lock lock(mutex_);
    return locate(handle, name)->second;
  }

  /// Of several threads that remove one handle, exactly one succeeds.
  std::shared_ptr<Object> remove(const void* handle, const char* name) {
    const std::scoped_lock lock(mutex_);
    return std::move(objects_.extract(locate(handle, name)).mapped());
  }

  /// Passes over a handle that is not live.
  void erase(const void* handle) noexcept {
    const std::scoped_lock lock(mutex_);
    objects_.erase(handle);
  }

  /// Null if the handle is not live.
  std::shared_ptr<Object> find(const void* handle) const {
    const std::scoped_lock lock(mutex_);
    const auto entry = objects_.find(handle);
    return entry == objects_.end() ? nullptr : entry->second;
  }

  /// Oldest first.
  std::vector<std::shared_ptr<Object>> all() const {
    std::vector<std::shared_ptr<Object>> objects;
    const std::scoped_lock lock(mutex_);
    objects.reserve(objects_.size());
    for (const auto& entry : objects_) objects.push_back(entry.second);
    return objects;
  }

  template <typename Predicate>
  std::vector<std::shared_ptr<Object>> remove_if(const Predicate& matches) {
    std::vector<std::shared_ptr<Object>> removed;
    const std::scoped_lock lock(mutex_);
    std::erase_if(objects_, [&](const auto& entry) {
      if (!matches(*entry.second)) return false;
      removed.push_back(entry.second);
      return true;
    });
    return removed;
  }

 private:
  auto locate(const void* handle, const char* name) const {
    require_not_null(handle, name, null_status_);
    const auto entry = objects_.find(handle);
    if (entry == objects_.end()) {
      throw Failure(stale_status_, std::string(name) + " " + stale_reason_);
    }
    return entry;
  }

  const int null_status_;
  const int stale_status_;
  const char* const stale_reason_;
  mutable std::mutex mutex_;
  std::map<const void*, std::shared_ptr<Object>> objects_;
};

}  // namespace segbin::acl
