#include "ascendc/protocol.h"

#include <cstring>

#include "ascendc/process.h"
#include "support/check.h"
#include "timing/profile.h"

namespace jumar::ascendc {
namespace {

struct Header {
  MessageKind kind;
  uint64_t bytes;
};

/// Walks a value in either direction, so that each type lists its members once.
class Archive {
 public:
  Archive() = default;
  explicit Archive(std::string_view bytes) : reading_(true), unread_(bytes) {}

  template <typename... Values>
  void operator()(Values&... values) {
    (walk(values), ...);
  }
  std::string written() && { return std::move(written_); }

 private:
  void raw(void* data, size_t size) {
    if (reading_) {
      JUMAR_CHECK(size <= unread_.size(), "a message is cut short");
      std::memcpy(data, unread_.data(), size);
      unread_.remove_prefix(size);
    } else {
      written_.append(static_cast<const char*>(data), size);
    }
  }

  template <typename Sequence>
  void length(Sequence& sequence) {
    size_t size = sequence.size();
    walk(size);
    if (reading_) sequence.resize(size);
  }

  /// Lists of records that hold only numbers.
  template <typename... T>
  void plain(std::vector<T>&... lists) {
    ((length(lists), raw(lists.data(), lists.size() * sizeof(T))), ...);
  }

  template <typename T>
    requires std::is_arithmetic_v<T> || std::is_enum_v<T>
  void walk(T& value) {
    raw(&value, sizeof value);
  }
  void walk(std::string& text) {
    length(text);
    raw(text.data(), text.size());
  }
  template <typename T>
  void walk(std::vector<T>& items) {
    length(items);
    for (T& item : items) walk(item);
  }
  template <typename T, size_t N>
  void walk(std::array<T, N>& items) {
    for (T& item : items) walk(item);
  }

  void walk(SourceLoc& loc) {
    std::string file(loc.file);
    (*this)(file, loc.line, loc.column, loc.end_column);
    if (reading_) loc.file = intern_path(file);
  }
  void walk(const Chip*& chip) {
    std::string name(chip->name);
    walk(name);
    if (reading_) chip = &find_chip(name);
  }
  void walk(Label& label) { (*this)(label.loc, label.text); }
  void walk(Diagnostic& value) {
    auto& [code, severity, message, labels, notes, help] = value;
    (*this)(code, severity, message, labels, notes, help);
  }
  void walk(LineOrigin& origin) { (*this)(origin.loc, origin.operands, origin.loaded); }
  void walk(NativeKernel& value) {
    auto& [loc, libraries, shape, language, auto_sync, generated_file, origins] = value;
    (*this)(loc, libraries, shape.cube, shape.vectors, language, auto_sync, generated_file, origins);
  }
  void walk(Argument& argument) { (*this)(argument.is_tensor, argument.value); }

  // Structured bindings stop the build when one of these gains a member that would otherwise stay behind.
  void walk(LaunchTensor& value) {
    auto& [name, data, bytes, dtype, shape, role, loc, contents] = value;
    (*this)(name, bytes, dtype, shape, role, loc);
  }
  void walk(LaunchOptions& value) {
    auto& [chip, check_hazards, threads, max_steps, interrupted, timing_only, profile, keep_trace, timed] = value;
    (*this)(chip, check_hazards, threads, max_steps, timing_only, profile, keep_trace, timed);
  }
  void walk(LaunchResult& value) {
    auto& [diagnostics, output, completed, interrupted, computed, estimated_us, profile, trace] = value;
    (*this)(diagnostics, output, completed, interrupted, computed, estimated_us, profile, trace);
  }
  void walk(std::shared_ptr<timing::Profile>& profile) {
    bool present = profile != nullptr;
    walk(present);
    if (!present) return;
    if (reading_) profile = std::make_shared<timing::Profile>();
    auto& [total_us, launch_us, blocks, resident_blocks, cores, sites, stalled_us, peak_bytes, hbm_bytes, l2_hit_bytes,
           cube_flops, vector_flops, memory_floor_us, cube_floor_us, vector_floor_us, critical_path, slices,
           residences] = *profile;
    (*this)(total_us, launch_us, blocks, resident_blocks, sites, stalled_us, peak_bytes, hbm_bytes, l2_hit_bytes,
            cube_flops, vector_flops, memory_floor_us, cube_floor_us, vector_floor_us);
    plain(cores, critical_path, slices, residences);
  }
  void walk(timing::SiteTime& value) {
    auto& [source, op, pipe, core, count, busy_us, startup_us, bank_conflict_us, misaligned_us, shared_us, scalar_us,
           branch_us, stalled_us, bytes, bursts, repeated_bytes, flops] = value;
    (*this)(source.loc, source.loop_names, source.operand_names, op, pipe, core, count, busy_us, startup_us,
            bank_conflict_us, misaligned_us, shared_us, scalar_us, branch_us, stalled_us, bytes, bursts, repeated_bytes,
            flops);
  }
  void walk(Request& value) {
    auto& [kernel, blocks, arguments, tensors, offsets, shared_bytes, options] = value;
    (*this)(kernel, blocks, arguments, tensors, offsets, shared_bytes, options);
  }

  bool reading_ = false;
  std::string_view unread_;
  std::string written_;
};

template <typename T>
std::string write(const T& value) {
  Archive archive;
  archive(const_cast<T&>(value));  // writing changes nothing
  return std::move(archive).written();
}

template <typename T>
T read(std::string_view bytes) {
  T value;
  Archive archive(bytes);
  archive(value);
  return value;
}

}  // namespace

bool send_message(int socket, MessageKind kind, std::string_view bytes) {
  const Header header{kind, bytes.size()};
  return send_all(socket, as_bytes(header)) && send_all(socket, bytes);
}

std::optional<Message> receive_message(int socket) {
  Header header{};
  if (!receive_all(socket, &header, sizeof header)) return std::nullopt;
  Message message{header.kind, std::string(header.bytes, '\0')};
  if (!receive_all(socket, message.bytes.data(), header.bytes)) return std::nullopt;
  return message;
}

std::string encode(const Request& request) { return write(request); }
std::string encode(const LaunchResult& result) { return write(result); }
Request decode_request(std::string_view bytes) { return read<Request>(bytes); }
LaunchResult decode_result(std::string_view bytes) { return read<LaunchResult>(bytes); }

}  // namespace jumar::ascendc
