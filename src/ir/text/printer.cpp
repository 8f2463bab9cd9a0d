#include <set>

#include "ir/text.h"
#include "ir/text/expr_printer.h"
#include "ir/text/syntax.h"
#include "ir/walk.h"
#include "support/text.h"

namespace jumar::ir::text {
namespace {

/// The buffers and variables that the text must declare.
std::set<Param> find_used(const Kernel& kernel) {
  std::set<Param> used(kernel.params.begin(), kernel.params.end());
  const auto note_variables = [&](const Expr& root) {
    visit(root, [&](const Expr& expr) {
      if (expr.kind() == ExprKind::Var) used.insert(expr->var);
    });
  };
  for_each_stmt(kernel.body, [&](const Stmt& stmt) {
    for_each_expr(stmt, note_variables);
    for_each_reference(stmt, [&](const Reference& it) { used.insert({it.buffer, kernel.root(it.buffer)}); });
  });
  if (kernel.blocks.defined()) note_variables(kernel.blocks);
  for (size_t i = 0; i < kernel.buffers.size(); ++i) {
    if (!used.contains(static_cast<BufferId>(i))) continue;
    for (const Expr& extent : kernel.buffers[i].shape) note_variables(extent);
  }
  return used;
}

class Printer {
 public:
  Printer(const Kernel& kernel, bool with_locations)
      : kernel_(kernel),
        with_locations_(with_locations),
        names_(kernel),
        params_(kernel.params.begin(), kernel.params.end()),
        used_(find_used(kernel)) {}

  std::string print() && {
    line(cat(kVersionWord, ' ', kVersion));
    line(cat("kernel @", spell(kernel_.name), location(kernel_.loc), " {"));
    usual_file_ = kernel_.loc.known() ? kernel_.loc.file : "";
    ++depth_;
    const size_t header_start = out_.size();
    header();
    if (out_.size() > header_start && !kernel_.body.empty()) out_ += '\n';
    --depth_;
    block(kernel_.body);
    line("}");
    return std::move(out_);
  }

 private:
  void line(std::string_view text) { out_ += cat(std::string(2 * depth_, ' '), text, '\n'); }

  std::string location(const SourceLoc& loc) const {
    if (!with_locations_) return "";
    if (!loc.known()) return " loc(0)";
    return cat(" loc(", loc.file == usual_file_ ? "" : quoted(loc.file) + ':', loc.line, ':', loc.column, ':',
               loc.end_column, ')');
  }

  std::string show(const Expr& expr, std::optional<DType> known = std::nullopt) const {
    return print_expr(names_, expr, known);
  }
  std::string show(const std::vector<Expr>& exprs) const {
    return join(exprs, ", ", [&](const Expr& expr) { return show(expr); });
  }
  std::string show(const Element& element) const {
    return cat(names_[element.buffer], '[', show(element.indices), ']');
  }

  // Declarations.

  void header() {
    if (kernel_.dialect != Dialect::AscendC) line(cat("dialect ", kernel_.dialect));
    if (!kernel_.switches.empty()) line(cat("switches ", join(kernel_.switches, ", ")));
    if (!kernel_.facts.empty()) line(cat("facts ", join(kernel_.facts, ", ")));

    // All are named before any is written, since a shape may use a later parameter.
    const std::vector<Param> declared = declarations();
    for (const Param& id : declared) names_.declare(id);
    for (const Param& id : declared) std::visit([&](auto typed) { declaration(typed); }, id);

    grid("blocks", kernel_.blocks, 1, kernel_.block_var);
    grid("vector_cores", kernel_.vector_cores, default_vector_cores(kernel_), kernel_.subblock_var);
  }

  std::vector<Param> declarations() const {
    std::vector<Param> declared;
    for (const VarId symbol : kernel_.symbols) {
      if (used_.contains(symbol)) declared.emplace_back(symbol);
    }
    declared.insert(declared.end(), kernel_.params.begin(), kernel_.params.end());
    for (const bool views : {false, true}) {
      for (const Param& id : used_) {
        const BufferId* buffer = std::get_if<BufferId>(&id);
        if (buffer != nullptr && kernel_[*buffer].view_of.has_value() == views && !params_.contains(id))
          declared.push_back(id);
      }
    }
    return declared;
  }

  void declaration(VarId var) {
    line(cat(params_.contains(var) ? "scalar " : "symbol ", names_[var], ": ", short_name(kernel_[var].dtype)));
  }

  void declaration(BufferId id) {
    const Buffer& buffer = kernel_[id];
    const std::string type = cat(short_name(buffer.dtype), '[', show(buffer.shape), ']');
    if (buffer.view_of) {
      return line(cat("view ", names_[id], ": ", type, " of ", names_[*buffer.view_of], location(buffer.loc)));
    }
    line(cat(buffer.role, ' ', names_[id], ": ", buffer.mem ? lower_case(name_of(*buffer.mem)) + ' ' : "", type,
             buffer.address ? cat(" at ", *buffer.address) : "", buffer.pool ? cat(" pool ", *buffer.pool) : "",
             buffer.is_planned ? " planned" : "", buffer.is_hidden ? " hidden" : "",
             buffer.bypasses_l2 ? " uncached" : "", location(buffer.loc)));
  }

  void grid(std::string_view word, const Expr& count, int usual, VarId var) {
    if (used_.contains(var)) return line(cat(word, ' ', show(count), " as ", counter(var)));
    if (count != Expr(usual)) line(cat(word, ' ', show(count)));
  }

  std::string counter(VarId var) {
    const DType dtype = kernel_[var].dtype;
    return cat(names_.declare(var), dtype == DType::I32 ? "" : cat(": ", short_name(dtype)));
  }

  // Statements. `heading` gives the first line of each, without its location.

  void block(const Block& body) {
    const size_t scope = names_.mark();
    ++depth_;
    for (const Stmt& stmt : body) statement(stmt, "");
    --depth_;
    names_.forget(scope);
  }

  void statement(const Stmt& stmt, std::string_view prefix) {
    const size_t scope = names_.mark();
    const std::vector<const Block*> blocks = blocks_of(stmt);
    line(cat(prefix, std::visit([&](const auto& node) { return heading(node); }, stmt.node), location(stmt.loc),
             blocks.empty() ? "" : " {"));
    if (!blocks.empty()) {
      block(*blocks[0]);
      close(blocks.size() > 1 ? blocks[1] : nullptr);
    }
    if (stmt.as<Let>() == nullptr) names_.forget(scope);
  }

  void close(const Block* else_body) {
    if (else_body != nullptr && !else_body->empty()) {
      if (else_body->size() == 1 && else_body->front().as<If>() != nullptr) {
        return statement(else_body->front(), "} else ");
      }
      line("} else {");
      block(*else_body);
    }
    line("}");
  }

  std::string heading(const Let& let) {
    const std::string value = show(let.value);
    return cat(kernel_[let.var].is_mutable ? "var " : "let ", names_.declare(let.var), " = ", value);
  }
  std::string heading(const Assign& assign) const {
    return cat(names_[assign.var], " = ", show(assign.value, kernel_[assign.var].dtype));
  }
  std::string heading(const Store& store) const {
    return cat(show(store.target), " = ", show(store.value, kernel_[store.target.buffer].dtype));
  }
  std::string heading(const If& branch) const { return "if " + show(branch.condition); }
  std::string heading(const While& loop) const { return "while " + show(loop.condition); }
  static std::string heading(const OnCore& side) { return cat("on ", side.core); }
  static std::string heading(const Lagged& stage) { return cat("lagged ", stage.trips); }

  std::string heading(const For& loop) {
    const std::string range = cat(show(loop.begin), "..", show(loop.end));
    return cat(loop.kind, ' ', counter(loop.var), " in ", range, loop.stages == 0 ? "" : cat(" stages ", loop.stages));
  }

  std::string heading(const Print& print) const {
    return cat("print ", quoted(print.format), print.args.empty() ? "" : ", ", show(print.args));
  }

  std::string heading(const Map& map) {
    const std::string axes = join(map.axes, ", ", [&](const Map::Axis& axis) {
      const std::string extent = show(axis.extent);
      return cat(counter(axis.var), " < ", extent);
    });
    return cat("map ", map.as_written ? "as_written (" : "(", axes, ") ", heading(Store{map.target, map.value}));
  }

  std::string heading(const Instr& instr) const {
    const OpSpec& spec = spec_of(instr.op);
    const std::string name = std::string(spec.name);
    const auto field = [&](int index) {
      const bool is_scalar = spec.fields[index].kind == FieldKind::Scalar;
      if (is_scalar && instr.operands.size() == spec.operands.size()) {
        return show(instr.field(index), kernel_.scalar_dtype(instr, index));
      }
      return choice_or_value(spec.fields[index], instr.field(index));
    };
    if (const std::span<const int> order = positional_fields(instr.op); !order.empty()) {
      return cat(name, ' ', field(order[0]),
                 order.size() == 1 ? "" : cat(" -> ", field(order[1]), ", ", field(order[2])));
    }
    std::vector<std::string> items;
    for (const Element& operand : instr.operands) {
      const bool at_start = operand.indices == first_element(kernel_, operand.buffer).indices;
      items.push_back(at_start ? names_[operand.buffer] : show(operand));
    }
    for (int i = 0; i < kMaxFields; ++i) {
      const FieldSpec& it = spec.fields[i];
      if (!instr.fields[i].defined() || (it.kind != FieldKind::Scalar && instr.fields[i].is(it.fallback))) continue;
      items.push_back(cat(it.name, '=', field(i)));
    }
    return items.empty() ? name : cat(name, ' ', join(items, ", "));
  }

  std::string choice_or_value(const FieldSpec& spec, const Expr& value) const {
    const int64_t index = value.as_int().value_or(-1);
    return index >= 0 && index < std::ssize(spec.choices) ? lower_case(spec.choices[index]) : show(value);
  }

  std::string heading(const Tile& tile) const {
    std::string text = cat(tile.kind, ' ', join(tile.regions, ", ", [&](const Region& it) { return show(it); }));
    for (size_t i = 0; i < tile.args.size(); ++i) {
      const bool is_mode = i == 0 && tile.kind == TileKind::CompareBits;
      text += cat(i == 0 ? "; " : ", ", is_mode ? choice_or_value(compare_modes(), tile.args[i]) : show(tile.args[i]));
    }
    return tile.flags.empty() ? text : cat(text, " with ", join(tile.flags, ", "));
  }

  std::string show(const Region& region) const {
    const Region whole = kernel_.whole(region.buffer);
    if (region.origin == whole.origin && region.extents == whole.extents) return names_[region.buffer];
    std::vector<std::string> axes;
    for (size_t i = 0; i < region.origin.size(); ++i) {
      const bool sliced = i < region.extents.size() && region.extents[i].defined();
      axes.push_back(cat(show(region.origin[i]), sliced ? ":+" + show(region.extents[i]) : ""));
    }
    return cat(names_[region.buffer], '[', join(axes, ", "), ']');
  }

  const Kernel& kernel_;
  bool with_locations_;
  Names names_;
  std::set<Param> params_;
  std::set<Param> used_;
  std::string_view usual_file_;
  size_t depth_ = 0;
  std::string out_;
};

}  // namespace
}  // namespace jumar::ir::text

namespace jumar::ir {

std::string print(const Kernel& kernel, bool with_locations) { return text::Printer(kernel, with_locations).print(); }

}  // namespace jumar::ir
