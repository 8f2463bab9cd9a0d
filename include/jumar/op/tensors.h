/// Shapes, tensors and attributes as an operator's host code sees them.
#pragma once

#include <cstddef>

#include "jumar/op/types.h"

namespace gert {

class Shape {
 public:
  static constexpr size_t kMaxDimNum = 25;
  static constexpr int64_t kInvalidDimValue = INT64_MIN;

  Shape() = default;
  Shape(const std::initializer_list<int64_t>& dims);

  bool operator==(const Shape& other) const;
  bool operator!=(const Shape& other) const;
  int64_t GetShapeSize() const;
  bool IsScalar() const;
  void SetScalar();
  size_t GetDimNum() const;
  void SetDimNum(size_t count);
  int64_t GetDim(size_t index) const;
  /// Makes the shape longer if `index` is beyond its end.
  void SetDim(size_t index, int64_t extent);
  Shape& AppendDim(int64_t extent);
  const int64_t& operator[](size_t index) const;
  int64_t& operator[](size_t index);

 private:
  size_t count_ = 0;
  int64_t dims_[kMaxDimNum] = {};
};

class StorageShape {
 public:
  StorageShape() = default;
  StorageShape(const std::initializer_list<int64_t>& origin, const std::initializer_list<int64_t>& storage)
      : origin_(origin), storage_(storage) {}

  const Shape& GetOriginShape() const { return origin_; }
  const Shape& GetStorageShape() const { return storage_; }
  const Shape& GetShape() const { return origin_; }
  Shape& MutableOriginShape() { return origin_; }
  Shape& MutableStorageShape() { return storage_; }
  Shape& MutableShape() { return origin_; }
  bool operator==(const StorageShape& other) const { return origin_ == other.origin_ && storage_ == other.storage_; }
  bool operator!=(const StorageShape& other) const { return !(*this == other); }

 private:
  Shape origin_;
  Shape storage_;
};

class StorageFormat {
 public:
  explicit StorageFormat(ge::Format format = ge::FORMAT_ND) : format_(format) {}
  ge::Format GetOriginFormat() const { return format_; }
  ge::Format GetStorageFormat() const { return format_; }

 private:
  ge::Format format_;
};

class CompileTimeTensorDesc {
 public:
  explicit CompileTimeTensorDesc(ge::DataType type = ge::DT_UNDEFINED, ge::Format format = ge::FORMAT_ND)
      : type_(type), format_(format) {}

  ge::DataType GetDataType() const { return type_; }
  void SetDataType(ge::DataType type) { type_ = type; }
  const StorageFormat& GetFormat() const { return format_; }
  ge::Format GetOriginFormat() const { return format_.GetOriginFormat(); }
  ge::Format GetStorageFormat() const { return format_.GetStorageFormat(); }

 private:
  ge::DataType type_;
  StorageFormat format_;
};

class Tensor : public CompileTimeTensorDesc {
 public:
  Tensor() = default;
  /// `values` is null for a tensor whose contents host code cannot see.
  Tensor(const CompileTimeTensorDesc& description, const Shape& shape, void* values);

  int64_t GetShapeSize() const;
  /// In bytes.
  size_t GetSize() const;
  const StorageShape& GetShape() const { return shape_; }
  StorageShape& GetShape() { return shape_; }
  const Shape& GetOriginShape() const { return shape_.GetOriginShape(); }
  const Shape& GetStorageShape() const { return shape_.GetStorageShape(); }
  void* GetAddr() const { return values_; }
  template <typename T>
  T* GetData() const {
    return static_cast<T*>(values_);
  }

 private:
  StorageShape shape_;
  void* values_ = nullptr;
};

/// Only named by InferShapeRange callbacks, which are never called.
template <typename T>
class Range {
 public:
  Range() = default;
  Range(T* low, T* high) : low_(low), high_(high) {}
  T* GetMin() const { return low_; }
  T* GetMax() const { return high_; }
  void SetMin(T* low) { low_ = low; }
  void SetMax(T* high) { high_ = high; }

 private:
  T* low_ = nullptr;
  T* high_ = nullptr;
};

class ContinuousVector {
 public:
  ContinuousVector(size_t size, void* items) : size_(size), items_(items) {}
  size_t GetSize() const { return size_; }
  size_t GetCapacity() const { return size_; }
  const void* GetData() const { return items_; }

 private:
  size_t size_;
  void* items_;
};

template <typename T>
class TypedContinuousVector : public ContinuousVector {
 public:
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): as the vendor's does.
  const T* GetData() const { return static_cast<const T*>(ContinuousVector::GetData()); }
};

class ContinuousVectorVector : public TypedContinuousVector<ContinuousVector> {
 public:
  const ContinuousVector* Get(size_t index) const { return index < GetSize() ? GetData() + index : nullptr; }
};

/// An integer is an int64_t, a string its first character, and a list a ContinuousVector.
class RuntimeAttrs {
 public:
  RuntimeAttrs(size_t count, const void* const* values) : count_(count), values_(values) {}

  size_t GetAttrNum() const { return count_; }
  template <typename T>
  const T* GetAttrPointer(size_t index) const {
    return index < count_ ? static_cast<const T*>(values_[index]) : nullptr;
  }
  const int64_t* GetInt(size_t index) const;
  const float* GetFloat(size_t index) const;
  const bool* GetBool(size_t index) const;
  const char* GetStr(size_t index) const;
  const TypedContinuousVector<int64_t>* GetListInt(size_t index) const;
  const TypedContinuousVector<float>* GetListFloat(size_t index) const;
  const ContinuousVectorVector* GetListListInt(size_t index) const;

 private:
  size_t count_;
  const void* const* values_;
};

}  // namespace gert
