#pragma once

#include <memory>

namespace slicepack {

// A large value that most owners leave at its default, and that copies share until one is edited.
template <typename T>
class CopyOnWrite {
 public:
  const T& operator*() const { return value_ ? *value_ : default_value(); }
  const T* operator->() const { return &**this; }

  T& edit() {
    if (value_.use_count() != 1) value_ = std::make_shared<T>(**this);
    return *value_;
  }

  bool operator==(const CopyOnWrite& other) const { return **this == *other; }

 private:
  static const T& default_value() {
    static const T kDefault;
    return kDefault;
  }

  std::shared_ptr<T> value_;
};

}  // namespace slicepack
