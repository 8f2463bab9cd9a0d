/// The graph engine's element types, formats and statuses, with the vendor's numbers.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <vector>

#include "jumar/op/type_codes.h"

// The vendor's headers leave these in the global namespace, and operators count on it.
using std::map;
using std::string;
using std::vector;

namespace ge {

using char_t = char;
using float32_t = float;
using float64_t = double;

using graphStatus = uint32_t;
using Status = uint32_t;
inline constexpr graphStatus GRAPH_SUCCESS = 0;
inline constexpr graphStatus GRAPH_FAILED = 0xffffffff;
inline constexpr graphStatus GRAPH_NOT_CHANGED = 1343242304;
inline constexpr graphStatus GRAPH_PARAM_INVALID = 50331649;
inline constexpr Status SUCCESS = GRAPH_SUCCESS;
inline constexpr Status FAILED = GRAPH_FAILED;

inline constexpr int64_t UNKNOWN_DIM = -1;
inline constexpr int64_t UNKNOWN_DIM_NUM = -2;
/// The size of a type narrower than a byte is given as this plus its bits.
inline constexpr int32_t kDataTypeSizeBitOffset = 1000;

#define JUMAR_DATA_TYPE(name, code, bits) DT_##name = C_DT_##name,
enum DataType { JUMAR_DATA_TYPES(JUMAR_DATA_TYPE) DT_MAX };
#undef JUMAR_DATA_TYPE
#define JUMAR_FORMAT(name, code) FORMAT_##name = C_FORMAT_##name,
enum Format { JUMAR_FORMATS(JUMAR_FORMAT) FORMAT_MAX = 0xff };
#undef JUMAR_FORMAT

int GetSizeByDataType(DataType type);
int64_t GetSizeInBytes(int64_t count, DataType type);
const char* GetFormatName(Format format);
inline int32_t GetPrimaryFormat(int32_t format) { return format & 0xff; }

class AscendString {
 public:
  AscendString(const char* text = "") : text_(text) {}
  const char* GetString() const { return text_.c_str(); }
  size_t GetLength() const { return text_.size(); }

 private:
  std::string text_;
};

class TypeUtils {
 public:
  static bool GetDataTypeLength(DataType type, uint32_t& bytes);
  static std::string DataTypeToSerialString(DataType type);
  static std::string FormatToSerialString(Format format);
  static AscendString DataTypeToAscendString(DataType type);
  static AscendString FormatToAscendString(Format format);
};

/// The older of the two shape types, which the libraries' tiling calls take.
class Shape {
 public:
  Shape();
  explicit Shape(const std::vector<int64_t>& dims);
  Shape(const Shape& other);
  Shape& operator=(const Shape& other);
  ~Shape();

  size_t GetDimNum() const;
  int64_t GetDim(size_t index) const;
  graphStatus SetDim(size_t index, int64_t extent);
  std::vector<int64_t> GetDims() const;
  int64_t GetShapeSize() const;

 private:
  std::vector<int64_t> dims_;
};

/// These two serve the callbacks of graph mode, which compile but are never called: nothing defines their methods.
class TensorDesc {
 public:
  Shape GetShape() const;
  Shape GetOriginShape() const;
  DataType GetDataType() const;
  Format GetFormat() const;
  Format GetOriginFormat() const;
};

class Operator {
 public:
  TensorDesc GetInputDesc(uint32_t index) const;
  TensorDesc GetOutputDesc(uint32_t index) const;
  TensorDesc GetInputDescByName(const char* name) const;
  TensorDesc GetOutputDescByName(const char* name) const;
  template <typename T>
  graphStatus GetAttr(const char* name, T& value) const;
};

}  // namespace ge
