#include "emit/source.h"

#include <algorithm>
#include <set>

#include "emit/calls.h"
#include "emit/entry.h"
#include "ir/queries.h"
#include "ir/walk.h"
#include "support/check.h"
#include "support/diagnostic.h"

namespace jumar::emit {
namespace {

using ir::BufferId;
using ir::Expr;

std::string_view position_of(Mem mem) {
  constexpr std::string_view kPositions[kMemCount] = {"GM", "VECCALC", "A1", "A2", "B2", "CO1", "C2", "C2PIPE2GM", ""};
  return kPositions[static_cast<int>(mem)];
}

std::string string_literal(std::string_view text) {
  std::string out = "\"";
  for (const unsigned char c : text) {
    if (c == '\n') {
      out += "\\n";
    } else if (c == '"' || c == '\\' || (c == '?' && out.back() == '?')) {
      out += cat('\\', static_cast<char>(c));
    } else if (c < ' ') {
      out += cat("\\0", c / 8, c % 8);
    } else {
      out += static_cast<char>(c);
    }
  }
  return out + '"';
}

/// Text that stays within one `//` comment.
std::string comment(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, ' ');
  text.erase(text.find_last_not_of(" \\") + 1);
  return "// " + text;
}

std::string place(const SourceLoc& loc) { return cat(loc.file.substr(loc.file.rfind('/') + 1), ':', loc.line); }

/// What a core's code refers to, and so must declare.
struct Uses {
  std::set<BufferId> buffers;
  std::set<ir::VarId> variables;
  bool needs_pipe = false;
};

Uses uses_of(const ir::Block& code) {
  Uses uses{.needs_pipe = ir::has_instr(code, Op::CreateVecIndex)};
  ir::for_each_stmt(code, [&](const ir::Stmt& stmt) {
    ir::for_each_reference(stmt, [&](const ir::Reference& reference) { uses.buffers.insert(reference.buffer); });
    uses.variables.merge(ir::variables_read(stmt));
  });
  return uses;
}

class Emitter {
 public:
  Emitter(const ir::Kernel& kernel, const Quoter& quote) : kernel_(kernel), quote_(quote), origin_{kernel.loc} {}

  Source emit() && {
    function();
    const std::string head =
        cat(comment(cat("Written by Jumar from `", kernel_.name, '`',
                        kernel_.loc.known() ? " at " + place(kernel_.loc) : "", '.')),
            "\n// Build it with --cce-auto-sync=off, since its flags are complete, and with -fwrapv.\n",
            "#include \"kernel_operator.h\"\n\nusing namespace AscendC;\n\n",
            define(expressions_.helpers(), "__aicore__ inline"));
    origins_.insert(origins_.begin(), std::count(head.begin(), head.end(), '\n'), Origin{kernel_.loc});
    return {entry_.name, entry_.cube, entry_.vectors, head + text_, std::move(origins_)};
  }

 private:
  template <typename... Parts>
  void line(const Parts&... parts) {
    if (sizeof...(parts) > 0) text_.append(indent_, ' ');
    text_ += cat(parts..., '\n');
    origins_.push_back(origin_);
  }
  void lines(const std::vector<std::string>& texts) {
    for (const std::string& text : texts) line(text);
  }
  void call(std::string_view function, const std::vector<std::string>& arguments) {
    lines(wrap(function, arguments, ";", indent_));
  }

  /// One level deeper, in a scope of its own.
  template <typename Write>
  void nested(Write write) {
    const Names::Scope scope(names_);
    const Origin outer = origin_;
    indent_ += 2;
    write();
    indent_ -= 2;
    origin_ = outer;
  }
  void body(const ir::Block& block) {
    nested([&] { statements(block); });
  }

  void function() {
    const std::vector<Parameter> parameters = bind_parameters(kernel_, names_, "_gm");
    for (const Parameter& parameter : parameters) {
      if (const auto* buffer = std::get_if<BufferId>(&parameter.param)) pointers_[*buffer] = parameter.name;
    }
    lines(wrap("extern \"C\" __global__ __aicore__ void " + entry_.name, declare(kernel_, parameters, "GM_ADDR"), " {",
               0));
    nested([&] {
      line("KERNEL_TASK_TYPE_DEFAULT(", entry_.task_type, ");");
      line("InitSocState();");
      for (const CoreKind kind : {CoreKind::Cube, CoreKind::Vector}) {
        const ir::Block* code = code_for(kernel_, kind);
        if (code == nullptr) continue;
        if (entry_.mixed) {
          line();
          line("if ", kind == CoreKind::Cube ? "ASCEND_IS_AIC" : "ASCEND_IS_AIV", " {");
          nested([&] { core(kind, *code); });
          line("}");
        } else {
          core(kind, *code);
        }
      }
    });
    line("}");
  }

  void core(CoreKind kind, const ir::Block& code) {
    const Uses uses = uses_of(code);
    if (uses.needs_pipe) line("TPipe ", names_.take("pipe"), ";  // CreateVecIndex asks it for a flag");

    // A vector core's block index counts vector cores.
    const bool paired = kind == CoreKind::Vector && kernel_.vector_cores == 2;
    const auto index = [&](ir::VarId var, std::string_view value) {
      if (uses.variables.contains(var))
        line("const ", scalar_type(kernel_[var].dtype), ' ', names_.bind(var), " = ", value, ';');
    };
    index(kernel_.block_var, paired ? "GetBlockIdx() / 2" : "GetBlockIdx()");
    index(kernel_.subblock_var, !paired ? "0" : entry_.mixed ? "GetSubBlockIdx()" : "GetBlockIdx() % 2");

    std::set<Names::TensorKey> declared;
    std::vector<BufferId> buffers(uses.buffers.begin(), uses.buffers.end());
    std::ranges::stable_partition(buffers, [&](BufferId id) { return kernel_.mem(id) == Mem::GM; });
    for (const BufferId id : buffers) {
      for (const BufferId needed : {kernel_.mem(id) == Mem::GM ? id : kernel_.root(id), id}) {
        if (declared.insert(names_.key(needed)).second) tensor(needed);
      }
    }
    line();
    announced_ = {};
    statements(code);
  }

  /// The compiler names its scratch after the user's buffer that it serves.
  std::string title_of(const ir::Buffer& buffer) const {
    const auto is_namesake = [&](const ir::Buffer& other) {
      return other.role != buffer.role && other.name == buffer.name;
    };
    if (buffer.role != ir::BufferRole::Scratch || std::ranges::none_of(kernel_.buffers, is_namesake)) {
      return buffer.name;
    }
    return buffer.mem == Mem::UB ? buffer.name + "_tmp" : cat(buffer.name, "_in_", *buffer.mem);
  }

  void tensor(BufferId id) {
    const BufferId root = kernel_.root(id);
    const ir::Buffer& owner = kernel_[root];
    const DType dtype = kernel_[id].dtype;
    const std::string_view type = element_type(dtype);
    const std::string& name =
        names_.bind(id, dtype == owner.dtype ? title_of(owner) : cat(title_of(owner), "_as_", dtype));
    if (owner.mem == Mem::GM) {
      line("GlobalTensor<", type, "> ", name, ';');
      line(name, ".SetGlobalBuffer((__gm__ ", type, "*)", pointers_.at(root), ");");
      if (owner.bypasses_l2) line(name, ".SetL2CacheHint(CacheMode::CACHE_MODE_DISABLE);");
    } else if (dtype == owner.dtype) {
      line("LocalTensor<", type, "> ", name, "(TPosition::", position_of(*owner.mem), ", ", owner.address.value(), ", ",
           kernel_.storage_bytes(root) / size_of(dtype), ");");
    } else {
      line("LocalTensor<", type, "> ", name, " = ", names_[root], ".ReinterpretCast<", type, ">();");
    }
  }

  Origin origin_of(const ir::Stmt& stmt) const {
    Origin origin{stmt.loc};
    size_t operands = 0;
    std::set<std::string> loaded;
    ir::for_each_reference(stmt, [&](const ir::Reference& reference) {
      const std::string& name = kernel_[reference.buffer].name;
      if (reference.by_load) {
        loaded.insert(name);
      } else {
        origin.operands.at(operands++) = name;
      }
    });
    if (loaded.size() == 1) origin.loaded = *loaded.begin();
    return origin;
  }

  /// Says which of the user's lines the code below comes from.
  void announce(const SourceLoc& loc) {
    if (!loc.known() || (loc.file == announced_.file && loc.line == announced_.line)) return;
    announced_ = loc;
    const std::string quoted = quote_ ? quote_(loc) : "";
    line(comment(quoted.empty() ? place(loc) : cat(place(loc), ": ", quoted)));
  }

  void statements(const ir::Block& block) {
    for (const ir::Stmt& stmt : block) {
      origin_ = origin_of(stmt);
      announce(stmt.loc);
      std::visit([&](const auto& node) { write(node); }, stmt.node);
    }
  }

  void write(const ir::Let& let) {
    const std::string value = expressions_.value(let.value);
    const ir::Variable& variable = kernel_[let.var];
    line(variable.is_mutable ? "" : "const ", scalar_type(variable.dtype), ' ', names_.bind(let.var), " = ", value,
         ';');
  }

  void write(const ir::Assign& assign) { line(names_[assign.var], " = ", expressions_.value(assign.value), ';'); }

  void write(const ir::Store& store) {
    call(names_[store.target.buffer] + ".SetValue",
         {expressions_.value(store.target.indices.front()), expressions_.value(store.value)});
  }

  void write(const ir::If& branch, std::string_view before = "") {
    line(before, "if (", expressions_.value(branch.condition), ") {");
    body(branch.then_body);
    if (branch.else_body.size() == 1 && branch.else_body[0].as<ir::If>() != nullptr) {
      origin_ = origin_of(branch.else_body[0]);
      return write(*branch.else_body[0].as<ir::If>(), "} else ");
    }
    if (!branch.else_body.empty()) {
      line("} else {");
      body(branch.else_body);
    }
    line("}");
  }

  void write(const ir::For& loop) {
    const Names::Scope scope(names_);
    const std::string begin = expressions_.value(loop.begin);
    const std::string name = names_.bind(loop.var);
    std::string start = cat(scalar_type(kernel_[loop.var].dtype), ' ', name, " = ", begin);
    std::string test;
    if (!ir::is_stable(kernel_, loop.end)) {
      const std::string end = names_.take(name + "_end");
      start += cat(", ", end, " = ", expressions_.value(loop.end));
      test = cat(name, " < ", end);
    } else {
      test = expressions_.value(ir::less(kernel_.read(loop.var), loop.end));
    }
    line("for (", start, "; ", test, "; ++", name, ") {");
    body(loop.body);
    line("}");
  }

  void write(const ir::While& loop) {
    line("while (", expressions_.value(loop.condition), ") {");
    body(loop.body);
    line("}");
  }

  void write(const ir::Print& print) {
    std::vector<std::string> arguments = {string_literal(print.format)};
    for (const Expr& value : print.args) {
      arguments.push_back(expressions_.typed(value.dtype() == DType::Bool ? ir::cast(DType::I32, value) : value));
    }
    call("AscendC::printf", arguments);
  }

  void write(const ir::Instr& instr) {
    const Call spelled = spell(kernel_, instr, origin_.loc, names_, expressions_);
    lines(spelled.before);
    call(spelled.function, spelled.arguments);
    lines(spelled.after);
  }

  template <typename Node>
  void write(const Node& /*node*/) {
    JUMAR_FAIL("a statement of tile IR has reached the emitter");
  }

  const ir::Kernel& kernel_;
  const Quoter& quote_;
  const Entry entry_ = entry_of(kernel_);
  Names names_{kernel_};
  Expressions expressions_{names_};
  std::map<BufferId, std::string> pointers_;

  std::string text_;
  std::vector<Origin> origins_;
  Origin origin_;  ///< Of the lines being written.
  SourceLoc announced_;
  size_t indent_ = 0;
};

}  // namespace

Source emit_source(const ir::Kernel& kernel, const Quoter& quote) {
  if (const ir::Facts missing = ir::kExecutable - kernel.facts; !missing.empty()) {
    fail(Code::InvalidKernel, kernel.loc,
         cat('`', kernel.name, "` is not instruction IR: it is not ", join(missing, ", ")), "compile it first");
  }
  return Emitter(kernel, quote).emit();
}

}  // namespace jumar::emit
