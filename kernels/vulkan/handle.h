// Vulkan's entry points, its errors as exceptions, and ownership of its objects. Internal.
#pragma once

#include <volk.h>

#include <functional>
#include <utility>
#include <vector>

namespace kernels::vulkan {

/// Throws Error, or BeyondDevice for a lack of memory, unless `result` is a success. The message
/// is `doing` and the reason.
void check(VkResult result, const char* doing);

/// A zeroed struct with its `sType`.
template <class Struct>
Struct structure(VkStructureType type, void* next = nullptr) {
  Struct value{};  // NOLINT(bugprone-invalid-enum-default-initialization): the driver fills them in
  value.sType = type;
  value.pNext = next;
  return value;
}

/// The array that `query(&count, data)` gives by Vulkan's two-call convention.
template <class Element, class Query>
std::vector<Element> enumerate(const Query& query) {
  uint32_t count = 0;
  query(&count, nullptr);
  std::vector<Element> elements(count);
  query(&count, elements.data());
  elements.resize(count);
  return elements;
}

template <class Raw>
class Handle {
 public:
  Handle() = default;
  Handle(Raw raw, std::function<void(Raw)> destroy) : raw_(raw), destroy_(std::move(destroy)) {}

  /// For the many objects that `create(parent, info, allocator, &raw)` makes.
  template <class Parent, class Create, class Info, class Destroy>
  Handle(Parent parent, Create create, const Info& info, Destroy destroy, const char* doing) {
    check(create(parent, &info, nullptr, &raw_), doing);
    destroy_ = [parent, destroy](Raw raw) { destroy(parent, raw, nullptr); };
  }

  Handle(Handle&& other) noexcept { *this = std::move(other); }
  Handle& operator=(Handle&& other) noexcept {
    std::swap(raw_, other.raw_);
    std::swap(destroy_, other.destroy_);
    return *this;
  }
  ~Handle() {
    if (destroy_) destroy_(raw_);
  }

  operator Raw() const { return raw_; }

 private:
  Raw raw_ = VK_NULL_HANDLE;
  std::function<void(Raw)> destroy_;
};

}  // namespace kernels::vulkan
