#include <limits>

#include "ir/limits.h"
#include "ir/text.h"
#include "ir/text/expr_parser.h"
#include "ir/text/syntax.h"
#include "support/text.h"

namespace jumar::ir::text {
namespace {

constexpr int64_t kMaxInt = std::numeric_limits<int>::max();

/// The enumerators from the first up to and with `last`.
template <typename Enum>
std::vector<Enum> up_to(Enum last) {
  std::vector<Enum> all;
  for (int i = 0; i <= static_cast<int>(last); ++i) all.push_back(static_cast<Enum>(i));
  return all;
}

constexpr Fact kAllFacts[] = {
#define JUMAR_FACT(fact, name) Fact::fact,
    JUMAR_FACTS(JUMAR_FACT)
#undef JUMAR_FACT
};

class Parser {
 public:
  Parser(std::string_view text, std::string_view file) : tokens_(text, file), exprs_(tokens_, kernel_, scope_) {}

  Kernel parse() && {
    tokens_.skip_newlines();
    const Token& first = tokens_.peek();
    tokens_.expect("kernel");
    if (!tokens_.peek().text.starts_with('@')) tokens_.unexpected("a name such as `@main`");
    kernel_.name = tokens_.next().value;
    kernel_.loc = location(first);
    usual_file_ = kernel_.loc.file;
    tokens_.expect("{");
    header();
    kernel_.body = statements();
    kernel_.vector_cores = vector_cores_.value_or(default_vector_cores(kernel_));
    tokens_.skip_newlines();
    tokens_.expect(TokenKind::End, "the end of the text");
    return std::move(kernel_);
  }

 private:
  template <typename Options>
  auto accept_one_of(const Options& options) -> std::optional<std::decay_t<decltype(options[0])>> {
    for (const auto option : options) {
      if (tokens_.accept(name_of(option))) return option;
    }
    return std::nullopt;
  }

  template <typename Options>
  auto one_of(const Options& options) {
    const auto found = accept_one_of(options);
    if (!found) tokens_.unexpected(cat("one of ", join(options, ", ")));
    return *found;
  }

  template <typename ReadItem>
  void comma_list(ReadItem read_item) {
    do {
      read_item();
    } while (tokens_.accept(","));
  }

  bool at_line_end() const { return tokens_.at(TokenKind::Newline) || tokens_.at("}"); }
  void end_line() {
    if (!at_line_end()) tokens_.unexpected("the end of the line");
    tokens_.skip_newlines();
  }

  const Token& name() {
    if (!tokens_.at(TokenKind::Name) || tokens_.peek().text[0] == '@') tokens_.unexpected("a name such as `%x`");
    return tokens_.next();
  }

  /// What `loc(...)` says, or else the text from `first` on.
  SourceLoc location(const Token& first) {
    if (!tokens_.accept("loc")) return tokens_.since(first);
    tokens_.expect("(");
    SourceLoc loc{.file = usual_file_};
    if (tokens_.at(TokenKind::String)) {
      loc.file = intern_path(tokens_.next().value);
      tokens_.expect(":");
    }
    loc.line = exprs_.integer(kMaxInt);
    if (tokens_.accept(":")) loc.column = exprs_.integer(kMaxInt);
    if (tokens_.accept(":")) loc.end_column = exprs_.integer(kMaxInt);
    tokens_.expect(")");
    return loc.known() ? loc : SourceLoc{};
  }

  /// A variable that is not in scope yet, since what it is bound to comes first.
  struct Binder {
    const Token& name;
    std::optional<DType> dtype;
  };
  Binder binder() {
    const Token& token = name();
    return {token, tokens_.accept(":") ? std::optional(exprs_.dtype()) : std::nullopt};
  }
  VarId bind(const Binder& it, bool is_mutable = false) {
    const VarId var =
        kernel_.add(Variable{it.name.value, it.dtype.value_or(DType::I32), is_mutable, it.name.text[0] == '$'});
    scope_.declare(it.name, var);
    return var;
  }

  // Declarations.

  void header() {
    tokens_.skip_newlines();
    while (setting() || declaration()) end_line();

    // Shapes are read last, since one may use a later parameter.
    const size_t resume = tokens_.position();
    for (const auto& [id, position] : shapes_) {
      tokens_.seek(position);
      kernel_[id].shape = exprs_.list("]");
      shape_tokens_.push_back(tokens_.position() - position);
    }
    tokens_.seek(resume);

    kernel_.blocks = tokens_.accept("blocks") ? exprs_.expression() : 1;
    kernel_.block_var = grid_variable("block", resume);
    const size_t second_line = tokens_.position();
    if (tokens_.accept("vector_cores")) vector_cores_ = exprs_.integer(2);
    kernel_.subblock_var = grid_variable("subblock", second_line);
  }

  /// Ends the line that began at `start`, if there was one.
  VarId grid_variable(std::string_view usual_name, size_t start) {
    const bool has_line = tokens_.position() > start;
    const VarId var =
        has_line && tokens_.accept("as") ? bind(binder()) : kernel_.add(Variable{std::string(usual_name)});
    if (has_line) end_line();
    return var;
  }

  bool setting() {
    if (tokens_.accept("dialect")) {
      kernel_.dialect = one_of(up_to(Dialect::Npuir));
    } else if (tokens_.accept("switches")) {
      comma_list([&] { kernel_.switches.insert(one_of(up_to(Switch::TrimCores))); });
    } else if (tokens_.accept("facts")) {
      comma_list([&] {
        kernel_.facts = kernel_.facts | (tokens_.accept("executable") ? kExecutable : Facts{one_of(kAllFacts)});
      });
    } else {
      return false;
    }
    return true;
  }

  bool declaration() {
    const Token& first = tokens_.peek();
    if (tokens_.accept("symbol")) {
      kernel_.symbols.push_back(bind(binder()));
    } else if (tokens_.accept("scalar")) {
      kernel_.params.emplace_back(bind(binder()));
    } else if (const std::optional<BufferRole> role = accept_one_of(up_to(BufferRole::Scratch));
               role || tokens_.accept("view")) {
      buffer(first, role);
    } else {
      return false;
    }
    return true;
  }

  /// A view has no role of its own.
  void buffer(const Token& first, std::optional<BufferRole> role) {
    const Token& token = name();
    tokens_.expect(":");
    Buffer buffer{.name = token.value, .mem = role ? parse_mem(tokens_.peek().text) : std::nullopt};
    if (buffer.mem) tokens_.next();
    buffer.dtype = exprs_.dtype();
    const size_t shape = skip_shape();
    const bool is_param = role && !is_on_chip(*role);
    if (role) {
      buffer.role = *role;
      if (is_param && !buffer.mem) buffer.mem = Mem::GM;
      if (tokens_.accept("at")) buffer.address = exprs_.integer(std::numeric_limits<int64_t>::max());
      if (tokens_.accept("pool")) buffer.pool = exprs_.integer(std::numeric_limits<int>::max());
      buffer.is_planned = tokens_.accept("planned");
      buffer.is_hidden = tokens_.accept("hidden");
      buffer.bypasses_l2 = is_param && tokens_.accept("uncached");
    } else {
      tokens_.expect("of");
      buffer.view_of = kernel_.root(scope_.buffer(name()));
      buffer.role = kernel_[*buffer.view_of].role;
      buffer.mem = kernel_[*buffer.view_of].mem;
    }
    buffer.loc = location(first);
    const BufferId id = kernel_.add(std::move(buffer));
    scope_.declare(token, id);
    shapes_.emplace_back(id, shape);
    if (is_param) kernel_.params.emplace_back(id);
  }

  size_t skip_shape() {
    tokens_.expect("[");
    const size_t start = tokens_.position();
    while (!tokens_.accept("]")) {
      if (tokens_.at(TokenKind::End) || tokens_.at("[")) tokens_.unexpected("`]`");
      tokens_.next();
    }
    return start;
  }

  // Statements.

  /// Up to and with the closing brace.
  Block statements() {
    const size_t scope = scope_.mark();
    Block body;
    for (tokens_.skip_newlines(); !tokens_.accept("}"); end_line()) body.push_back(statement());
    scope_.forget(scope);
    return body;
  }

  Block block() {
    tokens_.expect("{");
    return statements();
  }

  Stmt statement() {
    const Token& first = tokens_.peek();
    const size_t scope = scope_.mark();
    Stmt stmt{heading(), location(first)};
    std::optional<Nesting> nesting;
    if (tokens_.at("{")) nesting.emplace(depth_, kMaxNesting, first);
    if (auto* loop = stmt.as<For>()) loop->body = block();
    if (auto* loop = stmt.as<While>()) loop->body = block();
    if (auto* side = stmt.as<OnCore>()) side->body = block();
    if (auto* stage = stmt.as<Lagged>()) stage->body = block();
    if (auto* branch = stmt.as<If>()) {
      branch->then_body = block();
      if (tokens_.accept("else")) {
        if (tokens_.at("if")) {
          branch->else_body.push_back(statement());
        } else {
          branch->else_body = block();
        }
      }
    }
    if (stmt.as<Let>() == nullptr) scope_.forget(scope);
    return stmt;
  }

  /// A statement without its location and blocks.
  decltype(Stmt::node) heading() {
    if (tokens_.at(TokenKind::Name)) {
      const Param id = scope_.find(tokens_.peek());
      if (std::holds_alternative<BufferId>(id)) return store();
      tokens_.next();
      tokens_.expect("=");
      return Assign{std::get<VarId>(id), exprs_.expression(kernel_[std::get<VarId>(id)].dtype)};
    }
    if (tokens_.at("let") || tokens_.at("var")) return let();
    if (tokens_.accept("if")) return If{exprs_.expression()};
    if (tokens_.accept("while")) return While{exprs_.expression()};
    if (tokens_.accept("on")) return OnCore{one_of(up_to(CoreKind::Vector))};
    if (tokens_.accept("lagged")) return Lagged{static_cast<int>(exprs_.integer(kCrossCoreCounterMax))};
    if (tokens_.accept("print")) return print();
    if (tokens_.accept("map")) return map();
    if (const std::optional<LoopKind> kind = accept_one_of(up_to(LoopKind::Pipelined))) return loop(*kind);
    if (const std::optional<TileKind> kind = parse_tile_kind(tokens_.peek().text)) return tile(*kind);
    return instruction();
  }

  Let let() {
    const bool is_mutable = tokens_.next().text == "var";
    const Binder it = binder();
    tokens_.expect("=");
    Expr value = it.dtype ? cast(*it.dtype, exprs_.expression()) : exprs_.expression();
    return {bind({it.name, value.dtype()}, is_mutable), std::move(value)};
  }

  Store store() {
    const BufferId buffer = scope_.buffer(name());
    tokens_.expect("[");
    Element target{buffer, exprs_.list("]")};
    tokens_.expect("=");
    return {std::move(target), exprs_.expression(kernel_[buffer].dtype)};
  }

  For loop(LoopKind kind) {
    const Binder it = binder();
    tokens_.expect("in");
    For loop{.begin = exprs_.expression(), .kind = kind};
    tokens_.expect("..");
    loop.end = exprs_.expression();
    if (tokens_.accept("stages")) loop.stages = exprs_.integer(kMaxInt);
    loop.var = bind(it);
    return loop;
  }

  Print print() {
    Print print{tokens_.expect(TokenKind::String, "a format in quotes").value};
    while (tokens_.accept(",")) print.args.push_back(exprs_.expression());
    return print;
  }

  Map map() {
    Map map{.as_written = tokens_.accept("as_written")};
    tokens_.expect("(");
    const auto axis = [&] {
      const Binder it = binder();
      tokens_.expect("<");
      Expr extent = exprs_.expression();
      map.axes.push_back({bind(it), std::move(extent)});
    };
    if (!tokens_.at(")")) comma_list(axis);
    tokens_.expect(")");
    Store assignment = store();
    map.target = std::move(assignment.target);
    map.value = std::move(assignment.value);
    return map;
  }

  Tile tile(TileKind kind) {
    tokens_.next();
    Tile tile{kind};
    comma_list([&] { tile.regions.push_back(region()); });
    const auto argument = [&] {
      const bool is_mode = tile.args.empty() && kind == TileKind::CompareBits;
      tile.args.push_back(is_mode ? choice(compare_modes()) : exprs_.expression());
    };
    if (tokens_.accept(";")) comma_list(argument);
    if (tokens_.accept("with")) comma_list([&] { tile.flags.insert(one_of(up_to(TileFlag::Accumulate))); });
    return tile;
  }

  /// A buffer whose name stands for its whole shape, so that a short text could make a vast kernel.
  BufferId buffer_with_shape() {
    const Token& token = name();
    const BufferId id = scope_.buffer(token);
    implied_tokens_ += shape_tokens_[static_cast<size_t>(id)];
    if (implied_tokens_ > kMaxTextBytes) {
      exceeds_limit(token, "this IR text is too large with the shapes of its operands written out", "simplify them");
    }
    return id;
  }

  Region region() {
    Region whole = kernel_.whole(buffer_with_shape());
    if (!tokens_.accept("[")) return whole;
    Region part{whole.buffer};
    comma_list([&] {
      const size_t axis = part.origin.size();
      const bool all = axis < whole.extents.size() && tokens_.accept(":");
      part.origin.push_back(all ? 0 : exprs_.expression());
      part.extents.push_back(all ? whole.extents[axis] : tokens_.accept(":+") ? exprs_.expression() : Expr());
    });
    tokens_.expect("]");
    return part;
  }

  Instr instruction() {
    const std::optional<Op> op = parse_op(tokens_.peek().text);
    if (!op)
      tokens_.unexpected("a statement or `}`",
                         "declarations come first, and `blocks` and `vector_cores` last among them");
    tokens_.next();
    Instr instr{.op = *op};
    const std::span<const int> order = positional_fields(*op);
    for (size_t i = 0; i < order.size(); ++i) {
      if (i > 0) tokens_.expect(i == 1 ? "->" : ",");
      field(instr, order[i]);
    }
    const OpSpec& spec = spec_of(*op);
    for (const OperandSpec& operand : spec.operands) {
      if (!(instr.operands.empty() || tokens_.accept(",")) || !tokens_.at(TokenKind::Name)) {
        tokens_.unexpected(cat("the `", operand.name, "` operand of `", spec.name, '`'));
      }
      const BufferId buffer = buffer_with_shape();
      instr.operands.push_back(tokens_.accept("[") ? Element{buffer, exprs_.list("]")}
                                                   : first_element(kernel_, buffer));
    }
    const bool has_fields =
        spec.operands.empty() ? order.empty() && !at_line_end() && !tokens_.at("loc") : tokens_.accept(",");
    if (has_fields) comma_list([&] { named_field(instr); });
    return instr;
  }

  void named_field(Instr& instr) {
    const OpSpec& spec = spec_of(instr.op);
    const std::optional<int> index = spec.find_field(tokens_.peek().text);
    if (!index) {
      std::vector<std::string_view> names;
      for (const FieldSpec& it : spec.fields) {
        if (it.kind != FieldKind::Unused) names.push_back(it.name);
      }
      tokens_.unexpected(cat("a field of `", spec.name, '`'),
                         names.empty() ? "it has none" : "it has " + join(names, ", "));
    }
    if (instr.fields[*index].defined()) reject(tokens_.peek(), cat('`', tokens_.peek().text, "` is given twice"));
    tokens_.next();
    tokens_.expect("=");
    field(instr, *index);
  }

  void field(Instr& instr, int index) {
    const FieldSpec& spec = spec_of(instr.op).fields[index];
    instr.fields[index] = spec.kind == FieldKind::Choice   ? choice(spec)
                          : spec.kind == FieldKind::Scalar ? exprs_.expression(kernel_.scalar_dtype(instr, index))
                                                           : exprs_.expression();
  }

  Expr choice(const FieldSpec& spec) {
    for (int64_t i = 0; i < std::ssize(spec.choices); ++i) {
      if (lower_case(spec.choices[i]) != lower_case(tokens_.peek().text)) continue;
      tokens_.next();
      return i;
    }
    tokens_.unexpected(cat("one of ", join(spec.choices, ", ", lower_case)));
  }

  Tokens tokens_;
  Kernel kernel_;
  Scope scope_;
  ExprParser exprs_;
  std::vector<std::pair<BufferId, size_t>> shapes_;  ///< Where each buffer's shape starts.
  std::vector<size_t> shape_tokens_;                 ///< By buffer.
  size_t implied_tokens_ = 0;
  std::optional<int> vector_cores_;
  std::string_view usual_file_;
  int depth_ = 0;
};

}  // namespace
}  // namespace jumar::ir::text

namespace jumar::ir {

Kernel parse(std::string_view text, std::string_view file) { return text::Parser(text, file).parse(); }

}  // namespace jumar::ir
