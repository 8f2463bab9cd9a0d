#include "jumar/op/tensors.h"

#include <algorithm>

#include "support/arithmetic.h"

namespace ge {
namespace {

int bits_of(DataType type) {
#define JUMAR_DATA_TYPE(name, code, bits) \
  if (type == DT_##name) return bits;
  JUMAR_DATA_TYPES(JUMAR_DATA_TYPE)
#undef JUMAR_DATA_TYPE
  return 0;
}

}  // namespace

int GetSizeByDataType(DataType type) {
  const int bits = bits_of(type);
  return bits == 0 ? -1 : bits < 8 ? kDataTypeSizeBitOffset + bits : bits / 8;
}

int64_t GetSizeInBytes(int64_t count, DataType type) {
  return count < 0 || bits_of(type) == 0 ? -1 : jumar::ceil_div(count * bits_of(type), 8);
}

bool TypeUtils::GetDataTypeLength(DataType type, uint32_t& bytes) {
  if (bits_of(type) != 0) bytes = GetSizeByDataType(type);
  return bits_of(type) != 0;
}

std::string TypeUtils::DataTypeToSerialString(DataType type) {
#define JUMAR_DATA_TYPE(name, code, bits) \
  if (type == DT_##name) return "DT_" #name;
  JUMAR_DATA_TYPES(JUMAR_DATA_TYPE)
#undef JUMAR_DATA_TYPE
  return "UNDEFINED";
}

const char* GetFormatName(Format format) {
#define JUMAR_FORMAT(name, code) \
  if (format == FORMAT_##name) return #name;
  JUMAR_FORMATS(JUMAR_FORMAT)
#undef JUMAR_FORMAT
  return "RESERVED";
}

std::string TypeUtils::FormatToSerialString(Format format) { return GetFormatName(format); }
AscendString TypeUtils::DataTypeToAscendString(DataType type) { return DataTypeToSerialString(type).c_str(); }
AscendString TypeUtils::FormatToAscendString(Format format) { return FormatToSerialString(format).c_str(); }

Shape::Shape() = default;
Shape::Shape(const std::vector<int64_t>& dims) : dims_(dims) {}
Shape::Shape(const Shape& other) = default;
Shape& Shape::operator=(const Shape& other) = default;
Shape::~Shape() = default;
size_t Shape::GetDimNum() const { return dims_.size(); }
int64_t Shape::GetDim(size_t index) const { return index < dims_.size() ? dims_[index] : 0; }
std::vector<int64_t> Shape::GetDims() const { return dims_; }

graphStatus Shape::SetDim(size_t index, int64_t extent) {
  if (index >= dims_.size()) return GRAPH_FAILED;
  dims_[index] = extent;
  return GRAPH_SUCCESS;
}

int64_t Shape::GetShapeSize() const {
  int64_t size = dims_.empty() ? 0 : 1;
  for (const int64_t extent : dims_) {
    if (extent < 0 || __builtin_mul_overflow(size, extent, &size)) return UNKNOWN_DIM;
  }
  return size;
}

}  // namespace ge

namespace gert {

Shape::Shape(const std::initializer_list<int64_t>& dims) {
  for (const int64_t extent : dims) AppendDim(extent);
}

bool Shape::operator==(const Shape& other) const {
  return count_ == other.count_ && std::equal(dims_, dims_ + count_, other.dims_);
}

int64_t Shape::GetShapeSize() const {
  int64_t size = 1;
  for (size_t i = 0; i < count_; ++i) {
    if (__builtin_mul_overflow(size, dims_[i], &size)) return kInvalidDimValue;
  }
  return size;
}

void Shape::SetDim(size_t index, int64_t extent) {
  if (index >= kMaxDimNum) return;
  dims_[index] = extent;
  count_ = std::max(count_, index + 1);
}

Shape& Shape::AppendDim(int64_t extent) {
  SetDim(count_, extent);
  return *this;
}

bool Shape::operator!=(const Shape& other) const { return !(*this == other); }
bool Shape::IsScalar() const { return count_ == 0; }
void Shape::SetScalar() { count_ = 0; }
size_t Shape::GetDimNum() const { return count_; }
void Shape::SetDimNum(size_t count) { count_ = std::min(count, kMaxDimNum); }
int64_t Shape::GetDim(size_t index) const { return index < kMaxDimNum ? dims_[index] : kInvalidDimValue; }
const int64_t& Shape::operator[](size_t index) const { return dims_[index]; }
int64_t& Shape::operator[](size_t index) { return dims_[index]; }

Tensor::Tensor(const CompileTimeTensorDesc& description, const Shape& shape, void* values)
    : CompileTimeTensorDesc(description), values_(values) {
  shape_.MutableOriginShape() = shape_.MutableStorageShape() = shape;
}

int64_t Tensor::GetShapeSize() const { return GetStorageShape().GetShapeSize(); }
size_t Tensor::GetSize() const { return ge::GetSizeInBytes(GetShapeSize(), GetDataType()); }

const int64_t* RuntimeAttrs::GetInt(size_t index) const { return GetAttrPointer<int64_t>(index); }
const float* RuntimeAttrs::GetFloat(size_t index) const { return GetAttrPointer<float>(index); }
const bool* RuntimeAttrs::GetBool(size_t index) const { return GetAttrPointer<bool>(index); }
const char* RuntimeAttrs::GetStr(size_t index) const { return GetAttrPointer<char>(index); }
const TypedContinuousVector<int64_t>* RuntimeAttrs::GetListInt(size_t index) const {
  return GetAttrPointer<TypedContinuousVector<int64_t>>(index);
}
const TypedContinuousVector<float>* RuntimeAttrs::GetListFloat(size_t index) const {
  return GetAttrPointer<TypedContinuousVector<float>>(index);
}
const ContinuousVectorVector* RuntimeAttrs::GetListListInt(size_t index) const {
  return GetAttrPointer<ContinuousVectorVector>(index);
}

}  // namespace gert
