#include "exec/binding.h"

#include <algorithm>
#include <utility>

#include "ir/scalar.h"
#include "ir/text.h"
#include "ir/walk.h"
#include "support/check.h"

namespace jumar::exec {
namespace {

using ir::BufferRole;
using ir::Expr;
using Shape = std::vector<int64_t>;

const Shape kAbsent = {0};

std::string show(const Shape& shape) { return cat('[', join(shape, ", "), ']'); }

/// None if an extent is negative or the product overflows.
std::optional<int64_t> product(const Shape& shape, int64_t first = 1) {
  for (const int64_t extent : shape) {
    if (extent < 0 || __builtin_mul_overflow(first, extent, &first)) return std::nullopt;
  }
  return first;
}

Shape without_unit_axes(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

/// Whether one shape only merges or splits adjacent axes of the other, or adds or drops unit axes.
bool is_regrouping(const Shape& first, const Shape& second) {
  if (product(first) != product(second)) return false;
  if (product(first) == 0) return true;
  const Shape sides[] = {without_unit_axes(first), without_unit_axes(second)};
  size_t next[] = {0, 0};
  while (next[0] < sides[0].size()) {
    const int split = sides[0][next[0]] < sides[1][next[1]] ? 0 : 1;
    const int64_t merged = sides[1 - split][next[1 - split]++];
    int64_t covered = 1;
    while (covered < merged) covered *= sides[split][next[split]++];
    if (covered != merged) return false;
  }
  return true;
}

bool interchangeable(DType a, DType b) { return a == b || (!is_float(a) && !is_float(b) && size_of(a) == size_of(b)); }

std::string describe(const Argument& argument) {
  if (const auto* it = std::get_if<TensorArgument>(&argument)) {
    return cat("a tensor of dtype ", it->dtype, " and shape ", show(it->shape));
  }
  if (const auto* it = std::get_if<bool>(&argument)) return *it ? "True" : "False";
  if (const auto* it = std::get_if<int64_t>(&argument)) return cat("the integer ", *it);
  if (const auto* it = std::get_if<uint64_t>(&argument)) return cat("the integer ", *it);
  if (const auto* it = std::get_if<double>(&argument)) return cat("the float ", *it);
  if (std::holds_alternative<NoArgument>(argument)) return "None";
  return std::get<OtherArgument>(argument).description;
}

/// The bits of a 64-bit integer as a `to`, if that holds it.
std::optional<ir::Bits> convert_exactly(DType from, DType to, ir::Bits bits) {
  const ir::Bits result = ir::convert(from, to, bits);
  const bool same_sign = (ir::to_double(from, bits) < 0) == (ir::to_double(to, result) < 0);
  if (is_float(to) || (same_sign && ir::convert(to, from, result) == bits)) return result;
  return std::nullopt;
}

std::optional<ir::VarId> as_variable(const Expr& extent) {
  if (extent.kind() == ir::ExprKind::Cast) return as_variable(extent[0]);
  return extent.kind() == ir::ExprKind::Var ? std::optional(extent->var) : std::nullopt;
}

class Binder {
 public:
  explicit Binder(const ir::Kernel& kernel) : kernel_(kernel) {}

  Binding bind(std::span<const Argument> arguments) && {
    take(arguments);
    for (const Input& input : inputs_) bind_axes(input);
    for (const Input& input : inputs_) bind_by_size(input);
    for (const ir::VarId symbol : kernel_.symbols) {
      if (!binding_.values.contains(symbol)) unbound(symbol);
    }
    auto input = inputs_.begin();
    for (const ir::Param& param : kernel_.params) {
      const auto* id = std::get_if<ir::BufferId>(&param);
      if (id == nullptr) continue;
      const ir::Buffer& buffer = kernel_[*id];
      add_tensor(buffer, buffer.role == BufferRole::Input ? checked_shape(*input++) : shape_of(buffer));
    }
    count_blocks();
    return std::move(binding_);
  }

 private:
  struct Input {
    const ir::Buffer& buffer;
    const Shape& shape;

    bool is_absent() const { return &shape == &kAbsent; }
  };

  const std::string& name(const ir::Param& param) const {
    return std::visit([&](auto id) -> const std::string& { return kernel_[id].name; }, param);
  }
  SourceLoc loc(const ir::Buffer& buffer) const { return buffer.loc.known() ? buffer.loc : kernel_.loc; }
  std::string declared_shape(const ir::Buffer& buffer) const {
    return cat('[', join(buffer.shape, ", ", [&](const Expr& it) { return ir::describe(kernel_, it); }), ']');
  }

  // Count, kinds and dtypes.

  void take(std::span<const Argument> arguments) {
    std::vector<ir::Param> passed;
    std::vector<ir::Param> allocated;
    for (const ir::Param& param : kernel_.params) {
      const auto* id = std::get_if<ir::BufferId>(&param);
      (id == nullptr || kernel_[*id].role == BufferRole::Input ? passed : allocated).push_back(param);
    }
    if (passed.size() != arguments.size()) wrong_count(passed, allocated, arguments.size());
    for (size_t i = 0; i < passed.size(); ++i) {
      std::visit([&](auto id) { take(id, arguments[i], i + 1); }, passed[i]);
    }
  }

  void wrong_count(const std::vector<ir::Param>& passed, const std::vector<ir::Param>& allocated, size_t given) {
    const auto names = [&](std::span<const ir::Param> params) {
      return join(params, ", ", [&](const ir::Param& it) { return cat('`', name(it), '`'); });
    };
    const std::string message = cat("kernel `", kernel_.name, "` takes ", plural(std::ssize(passed), "argument"),
                                    passed.empty() ? "" : cat(" (", names(passed), ')'), ", but was given ", given);
    if (given > passed.size()) {
      binding_.diagnostics.push_back(
          size_fault(kernel_.loc, message, {},
                     allocated.empty() ? cat("leave out ", plural(given - passed.size(), "argument"))
                                       : cat("do not pass what the launch allocates itself: ", names(allocated))));
      return;
    }
    const auto* missing = std::get_if<ir::BufferId>(&passed[given]);
    fail(Code::BadArgument, missing != nullptr ? loc(kernel_[*missing]) : kernel_.loc, message,
         cat("pass ", names(std::span(passed).subspan(given)), " too",
             missing != nullptr ? ", or list the kernel's results in `out_idx` to have them allocated" : ""));
  }

  std::string subject(const ir::Param& param, size_t position) const {
    return cat("argument ", position, " of `", kernel_.name, "`, `", name(param), "`, ");
  }

  void take(ir::BufferId id, const Argument& argument, size_t position) {
    const ir::Buffer& buffer = kernel_[id];
    if (std::holds_alternative<NoArgument>(argument) && kernel_.dialect == ir::Dialect::Npuir) {
      return inputs_.push_back({buffer, kAbsent});
    }
    const auto* tensor = std::get_if<TensorArgument>(&argument);
    if (tensor == nullptr) {
      fail(Code::BadArgument, loc(buffer), cat(subject(id, position), "must be a tensor, but is ", describe(argument)),
           cat("pass a tensor of dtype ", buffer.dtype, " and shape ", declared_shape(buffer)));
    }
    const std::optional<DType> dtype = parse_dtype(tensor->dtype);
    if (!dtype || !interchangeable(*dtype, buffer.dtype)) {
      fail(Code::BadArgument, loc(buffer),
           cat(subject(id, position), "must have dtype ", buffer.dtype, ", but has ", tensor->dtype),
           cat("convert it with `.to(torch.", buffer.dtype, ")`",
               dtype ? cat(", or declare the parameter as ", *dtype) : ""));
    }
    bytes_of(buffer, tensor->shape);
    inputs_.push_back({buffer, tensor->shape});
  }

  void take(ir::VarId id, const Argument& argument, size_t position) {
    const DType dtype = kernel_[id].dtype;
    std::optional<ir::Bits> bits;
    std::string help = cat("pass a value that ", dtype, " can hold, or declare the parameter with another dtype");
    if (const auto* truth = std::get_if<bool>(&argument)) {
      bits = ir::convert(DType::Bool, dtype, *truth ? 1 : 0);
    } else if (const auto* integer = std::get_if<int64_t>(&argument)) {
      bits = convert_exactly(DType::I64, dtype, *integer);
    } else if (const auto* natural = std::get_if<uint64_t>(&argument)) {
      bits = convert_exactly(DType::U64, dtype, *natural);
    } else if (const auto* real = std::get_if<double>(&argument); real != nullptr && is_float(dtype)) {
      bits = ir::from_double(dtype, *real);
    } else if (std::holds_alternative<TensorArgument>(argument)) {
      help = "pass a Python number; `.item()` gives one from a tensor of one element";
    }
    if (!bits) {
      fail(Code::BadArgument, kernel_.loc,
           cat(subject(id, position), "must be a scalar of dtype ", dtype, ", but is ", describe(argument)), help);
    }
    binding_.values[id] = *bits;
  }

  // Symbols.

  void bind_symbol(ir::VarId symbol, int64_t size, const Input& input) {
    const ir::Variable& var = kernel_[symbol];
    const std::optional<ir::Bits> bits = convert_exactly(DType::I64, var.dtype, size);
    if (!bits) {
      fail(Code::BadArgument, loc(input.buffer),
           cat('`', input.buffer.name, "` makes `", var.name, "` ", with_commas(size), ", more than ", var.dtype,
               " holds"),
           "declare the size as int64");
    }
    binding_.values[symbol] = *bits;
    sources_[symbol] = &input.buffer;
  }

  std::optional<ir::VarId> open_symbol(const Expr& extent) const {
    const std::optional<ir::VarId> var = as_variable(extent);
    return var && !binding_.values.contains(*var) ? var : std::nullopt;
  }

  void bind_axes(const Input& input) {
    if (input.is_absent()) return;
    std::vector<Expr> declared = input.buffer.shape;
    Shape given = input.shape;
    if (given.size() != declared.size()) {
      std::erase_if(declared, [](const Expr& extent) { return extent.is(1); });
      while (given.size() > declared.size() && std::count(given.begin(), given.end(), 1) > 0) {
        given.erase(std::find(given.begin(), given.end(), 1));
      }
      if (given.size() != declared.size() || std::count_if(declared.begin(), declared.end(), as_variable) < 2) return;
    }
    for (size_t axis = 0; axis < given.size(); ++axis) {
      if (const std::optional<ir::VarId> symbol = open_symbol(declared[axis])) bind_symbol(*symbol, given[axis], input);
    }
  }

  /// An input of another rank still settles its one open axis, through its number of elements.
  void bind_by_size(const Input& input) {
    std::optional<ir::VarId> symbol;
    Shape others;
    for (const Expr& extent : input.buffer.shape) {
      if (const std::optional<int64_t> size = value_of(extent)) {
        others.push_back(*size);
      } else if (symbol || !open_symbol(extent)) {
        return;
      } else {
        symbol = open_symbol(extent);
      }
    }
    const int64_t row = product(others).value_or(0);
    if (symbol && row > 0 && !input.is_absent()) bind_symbol(*symbol, *product(input.shape) / row, input);
  }

  void unbound(ir::VarId symbol) {
    const auto is_axis = [&](const Expr& extent) { return as_variable(extent) == symbol; };
    for (const auto& [buffer, shape] : inputs_) {
      if (std::none_of(buffer.shape.begin(), buffer.shape.end(), is_axis)) continue;
      fail(Code::BadArgument, loc(buffer),
           cat('`', buffer.name, "` must have shape ", declared_shape(buffer), ", but has ", show(shape)),
           cat("pass a tensor of rank ", buffer.shape.size()));
    }
    bool used = ir::uses(kernel_.blocks, symbol);
    const auto note = [&](const Expr& expr) { used = used || ir::uses(expr, symbol); };
    for (const ir::Buffer& buffer : kernel_.buffers) std::for_each(buffer.shape.begin(), buffer.shape.end(), note);
    ir::for_each_stmt(kernel_.body, [&](const ir::Stmt& stmt) { ir::for_each_expr(stmt, note); });
    if (used) {
      fail(Code::BadArgument, kernel_.loc,
           cat("no argument of `", kernel_.name, "` gives the size `", name(symbol), '`'),
           "make it a whole axis of an input, or pass it as a scalar parameter");
    }
    binding_.values[symbol] = 0;
  }

  // Sizes.

  /// None while it uses an unbound symbol.
  std::optional<int64_t> value_of(const Expr& size) const {
    const auto known = [&](const Expr& it) {
      const auto found = it.kind() == ir::ExprKind::Var ? binding_.values.find(it->var) : binding_.values.end();
      return found == binding_.values.end() ? it : ir::constant_of_bits(it.dtype(), found->second);
    };
    return ir::rewrite(size, known).as_int();
  }

  int64_t evaluate(const Expr& size) const {
    const std::optional<int64_t> value = value_of(size);
    if (!value)
      fail(Code::NotImplemented, kernel_.loc, cat("cannot compute `", ir::describe(kernel_, size), "` at launch"));
    return *value;
  }

  Shape shape_of(const ir::Buffer& buffer) const {
    Shape shape;
    for (const Expr& extent : buffer.shape) shape.push_back(evaluate(extent));
    return shape;
  }

  /// Says what each variable in `sizes` is, and why.
  [[nodiscard]] Diagnostic size_fault(SourceLoc where, std::string message, std::span<const Expr> sizes,
                                      std::string help) const {
    Diagnostic fault{.code = Code::BadArgument, .message = std::move(message), .help = std::move(help)};
    if (where.known()) fault.labels.push_back({where, {}});
    for (const auto& entry : binding_.values) {
      const ir::VarId var = entry.first;
      if (std::none_of(sizes.begin(), sizes.end(), [&](const Expr& size) { return ir::uses(size, var); })) continue;
      const Expr value = ir::constant_of_bits(kernel_[var].dtype, entry.second);
      fault.notes.push_back(
          cat('`', name(var), "` is ", ir::describe(kernel_, value),
              sources_.contains(var) ? cat(", from the shape of `", sources_.at(var)->name, '`') : ""));
    }
    return fault;
  }

  /// Whether a caller can tell the kernel how much of a tensor there is, in a scalar or in a table.
  bool takes_integers() const {
    return std::any_of(kernel_.params.begin(), kernel_.params.end(), [&](const ir::Param& param) {
      const auto* id = std::get_if<ir::BufferId>(&param);
      if (id == nullptr) return !is_float(kernel_[std::get<ir::VarId>(param)].dtype);
      const ir::Buffer& buffer = kernel_[*id];
      return buffer.role == BufferRole::Input && !is_float(buffer.dtype) && size_of(buffer.dtype) >= 4;
    });
  }

  /// A kernel that is told its length may declare a constant upper bound for the outermost axis. If the input can be
  /// meant so, this is `shape` cut down to it: every index still has the same address.
  std::optional<Shape> as_first_rows(const Input& input, Shape shape) const {
    const auto outermost = std::find_if(shape.begin(), shape.end(), [](int64_t extent) { return extent != 1; });
    if (outermost == shape.end() || !input.buffer.shape[outermost - shape.begin()].as_int()) return std::nullopt;
    const int64_t bound = std::exchange(*outermost, 1);
    const int64_t row = product(shape).value_or(0);
    if (row == 0) return std::nullopt;
    *outermost = *product(input.shape) / row;
    if (*outermost >= bound || !is_regrouping(shape, input.shape) || !takes_integers()) return std::nullopt;
    return shape;
  }

  /// Upstream gives a parameter named as a workspace one copy for each stage of a pipelined loop, so callers pass
  /// several. The first is all that the kernel uses here.
  bool is_staged_workspace(const Input& input, Shape shape) const {
    const int64_t one = product(shape).value_or(0);
    if (kernel_.dialect != ir::Dialect::AscendC || !input.buffer.name.starts_with("workspace") || one == 0)
      return false;
    const int64_t copies = *product(input.shape) / one;
    shape.insert(shape.begin(), copies);
    return copies > 1 && is_regrouping(shape, input.shape);
  }

  /// The kernel's view of the input if that is right, and otherwise the caller's.
  Shape checked_shape(const Input& input) {
    if (input.is_absent()) return input.shape;
    Shape declared = shape_of(input.buffer);
    if (is_regrouping(declared, input.shape) || is_staged_workspace(input, declared)) return declared;
    const std::string written = declared_shape(input.buffer);
    if (std::optional<Shape> shorter = as_first_rows(input, declared)) {
      Diagnostic& doubt = binding_.diagnostics.emplace_back(
          size_fault(loc(input.buffer),
                     cat('`', input.buffer.name, "` is declared with shape ", written, ", but has ", show(input.shape)),
                     input.buffer.shape, "if the declared length is only a limit, `T.symbolic` says so"));
      doubt.severity = Severity::Warning;
      doubt.notes.emplace_back("this is harmless while the kernel stays inside the shorter tensor, which is checked");
      return *std::move(shorter);
    }
    binding_.diagnostics.push_back(
        size_fault(loc(input.buffer),
                   cat('`', input.buffer.name, "` must have shape ", written,
                       written == show(declared) ? "" : " = " + show(declared), ", but has ", show(input.shape)),
                   input.buffer.shape,
                   product(declared) == product(input.shape)
                       ? "transpose the tensor if its axes are in another order, or reshape it if this is meant"
                       : "pass a tensor of that shape, or build the kernel for this one"));
    return input.shape;
  }

  uint64_t bytes_of(const ir::Buffer& buffer, const Shape& shape) const {
    if (const std::optional<int64_t> bytes = product(shape, size_of(buffer.dtype))) return *bytes;
    throw DiagnosticError(size_fault(loc(buffer), cat('`', buffer.name, "` cannot have the shape ", show(shape)),
                                     buffer.shape, "extents must not be negative, nor their product overflow"));
  }

  void add_tensor(const ir::Buffer& buffer, const Shape& shape) {
    const TensorRole role = buffer.role == BufferRole::Input    ? TensorRole::Input
                            : buffer.role == BufferRole::Output ? TensorRole::Output
                                                                : TensorRole::Workspace;
    binding_.tensors.push_back({buffer.name, nullptr, bytes_of(buffer, shape), buffer.dtype, shape, role, loc(buffer)});
  }

  void count_blocks() {
    const int64_t blocks = evaluate(kernel_.blocks);
    if (blocks < 0 || blocks > kMaxBlocks) {
      throw DiagnosticError(size_fault(kernel_.loc,
                                       cat("kernel `", kernel_.name, "` asks for ", with_commas(blocks),
                                           " blocks; a launch has 0 to ", with_commas(kMaxBlocks)),
                                       {&kernel_.blocks, 1},
                                       blocks < 0 ? "check the sizes that the number of blocks is computed from"
                                                  : "use larger tiles, or let each block loop over several"));
    }
    binding_.blocks = static_cast<int>(blocks);
  }

  const ir::Kernel& kernel_;
  std::vector<Input> inputs_;
  std::map<ir::VarId, const ir::Buffer*> sources_;  ///< The input that each symbol was taken from.
  Binding binding_;
};

}  // namespace

std::vector<LaunchTensor> Binding::tensors_at(std::span<const uintptr_t> addresses) const {
  JUMAR_CHECK(addresses.size() == tensors.size(), addresses.size(), " addresses for ", tensors.size(), " tensors");
  std::vector<LaunchTensor> placed = tensors;
  for (size_t i = 0; i < placed.size(); ++i) {
    JUMAR_CHECK(addresses[i] != 0 || placed[i].bytes == 0, '`', placed[i].name, "` has no memory");
    placed[i].data = reinterpret_cast<std::byte*>(addresses[i]);  // NOLINT(performance-no-int-to-ptr)
  }
  return placed;
}

Binding bind(const ir::Kernel& kernel, std::span<const Argument> arguments) { return Binder(kernel).bind(arguments); }

}  // namespace jumar::exec
