#include "op_host/template_key.h"

#include <algorithm>
#include <deque>
#include <utility>

#define JUMAR_HOST
#include "jumar/op/slog.h"
#include "jumar/op/template_key.h"

namespace jumar::op {
namespace {

constexpr uint64_t kInvalidKey = ~uint64_t{0};

struct Field {
  explicit Field(const KeyField& field) : kind(field.kind), name(field.name), bits(field.bits), values(field.values) {
    if (kind != KeyField::Integer || values.empty()) return;
    const std::vector<uint64_t> given = std::exchange(values, {});
    size_t next = 1;
    if (given[0] != ASCENDC_TPL_UI_LIST && given.size() > 1) {
      next = 2;
      for (uint64_t range = 0; range < given[1] && next + 1 < given.size(); ++range, next += 2) {
        for (uint64_t value = given[next]; value <= given[next + 1]; ++value) values.push_back(value);
      }
    }
    values.insert(values.end(), given.begin() + next, given.end());
  }

  bool allows(uint64_t value) const {
    return std::ranges::any_of(values, [&](uint64_t listed) {
      return listed == value || (kind != KeyField::Integer && listed >= ASCENDC_TPL_INPUT(0));
    });
  }

  KeyField::Kind kind;
  std::string name;
  int bits;
  std::vector<uint64_t> values;
};

using Fields = std::vector<Field>;

bool selects(const Fields& group, const Instance& instance) {
  return std::ranges::all_of(instance.arguments, [&](const Instance::Argument& argument) {
    const auto field = std::ranges::find(group, argument.name, &Field::name);
    return field == group.end() || field->allows(argument.value);
  });
}

}  // namespace

struct TemplateKey {
  std::string op;
  Fields fields;  ///< From the key's lowest bits up. An integer is stored as its place among the values.
  std::vector<Fields> groups;
};

namespace {

std::deque<TemplateKey>& declared() {
  static std::deque<TemplateKey> keys;
  return keys;
}

}  // namespace

TemplateKey& declare_key(const char* op, std::initializer_list<KeyField> fields) {
  return declared().emplace_back(TemplateKey{op, Fields(fields.begin(), fields.end())});
}

bool select_keys(TemplateKey& key, std::initializer_list<std::initializer_list<KeyField>> groups) {
  for (const auto& group : groups) key.groups.emplace_back(group.begin(), group.end());
  return true;
}

uint64_t pack_key(const TemplateKey& key, const char* file, int line, std::initializer_list<uint64_t> arguments) {
  uint64_t packed = 0;
  int shift = 0;
  for (size_t i = 0; i < std::min(arguments.size(), key.fields.size()); ++i) {
    const Field& field = key.fields[i];
    uint64_t value = arguments.begin()[i];
    if (field.kind == KeyField::Integer) {
      if (!field.allows(value)) {
        log(DLOG_ERROR, file, line, "%lu is not among the declared values of `%s`", value, field.name.c_str());
        return kInvalidKey;
      }
      value = std::ranges::find(field.values, value) - field.values.begin();
    }
    if (shift + field.bits > 64) {
      log(DLOG_ERROR, file, line, "the template arguments take more than the 64 bits of a tiling key");
      return kInvalidKey;
    }
    packed |= value << shift;
    shift += field.bits;
  }
  return packed;
}

std::optional<Instance> unpack_key(const std::string& op, uint64_t key) {
  if (declared().empty()) return std::nullopt;
  const auto named = std::ranges::find(declared(), op, &TemplateKey::op);
  const TemplateKey& declaration = named != declared().end() ? *named : declared().front();

  Instance instance;
  for (const Field& field : declaration.fields) {
    const uint64_t rest = field.bits < 64 ? key >> field.bits : 0;
    uint64_t value = field.bits < 64 ? key - (rest << field.bits) : key;
    key = rest;
    if (field.kind == KeyField::Integer) {
      if (value >= field.values.size()) return Instance{};
      value = field.values[value];
    }
    if (field.kind == KeyField::SharedKernelType) instance.kernel_type = value;
    instance.arguments.push_back({field.name, value, field.kind == KeyField::Type});
  }
  if (key != 0) return Instance{};

  const auto group = std::ranges::find_if(declaration.groups, [&](const Fields& g) { return selects(g, instance); });
  instance.is_selected = group != declaration.groups.end();
  if (!instance.is_selected) return instance;
  for (const Field& field : *group) {
    if (field.kind == KeyField::KernelType && !field.values.empty()) instance.kernel_type = field.values[0];
    if (field.kind == KeyField::TilingStruct) instance.tiling_struct = field.name;
  }
  return instance;
}

}  // namespace jumar::op
