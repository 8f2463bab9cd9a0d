/// Makes a kernel in tile IR one statement at a time, in the order in which a front end reads them.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ir/kernel.h"

namespace jumar::ir {

/// A size that belongs to no kernel yet, and becomes a symbol of each kernel that uses it. The name is its identity.
Expr free_symbol(std::string_view name, DType dtype);

class Builder {
 public:
  /// An instruction's field: a number, or the name of one of its choices.
  using Field = std::variant<std::string, Expr>;

  Builder(std::string name, SourceLoc loc, Dialect dialect);

  /// Where the statements and buffers that follow were written.
  void locate(SourceLoc loc) { loc_ = loc; }
  void enable(Switch option) { kernel_.switches.insert(option); }

  BufferId add_tensor(std::string name, DType dtype, std::vector<Expr> shape, BufferRole role);
  Expr add_scalar(std::string name, DType dtype);
  /// Gives the block's index and the vector core's.
  std::pair<Expr, Expr> launch(const Expr& blocks, int vector_cores);

  BufferId allocate(std::string name, DType dtype, std::vector<Expr> shape, std::optional<Mem> mem);
  BufferId view(BufferId buffer, DType dtype, std::vector<Expr> shape);
  void place(BufferId buffer, Mem mem);
  void pin(BufferId buffer, int64_t address);

  Expr let(std::string name, const Expr& value, bool is_mutable);
  void assign(const Expr& variable, const Expr& value);
  /// When `guarded`, a store beyond a GM tensor is skipped, and one that would read beyond a GM tensor stores 0.
  void store(Element target, const Expr& value, bool guarded);
  void print(std::string format, std::vector<Expr> args);
  void instr(Op op, std::vector<Element> operands, const std::map<std::string, Field>& fields);
  void tile(Tile tile);
  /// A new variable for an axis of the next `map`.
  Expr add_axis(const Expr& extent);
  void map(Element target, const Expr& value, bool as_written);

  /// Statements go inside what was opened until the matching `close`. A loop without a name is hidden from the user.
  Expr open_for(std::string name, const Expr& begin, const Expr& end, LoopKind kind, int stages);
  void open_while(const Expr& condition);
  void open_if(const Expr& condition);
  /// Of the If that was just closed.
  void open_else();
  void open_core(CoreKind core);
  void close();
  /// C's `break`, which the IR spells with a flag.
  void leave_loop();

  /// An integer expression with like terms gathered, and a constant wherever the bindings in force make it one.
  Expr simplify(const Expr& expr) const;
  std::string describe(const Expr& expr);

  /// The verified kernel. The builder is spent.
  Kernel finish();

 private:
  struct Open {
    Stmt stmt;
    bool in_else = false;
    std::optional<VarId> running;  ///< Of a loop that may be left early: false once it has been.
    size_t exits = 0;
  };

  Block& block();
  template <typename Node>
  void emit(Node node);
  template <typename Node>
  void open(Node node);
  /// `expr` with the bindings that always have the same value written out.
  Expr inline_bindings(const Expr& expr) const;
  /// Whether an expression has the same value wherever it is in scope.
  bool is_stable(const Expr& expr) const;
  Expr within_tensor(BufferId buffer, const std::vector<Expr>& indices) const;
  /// `expr` with its free symbols made the kernel's own.
  Expr adopt(const Expr& expr);
  void bind_symbols();

  Kernel kernel_;
  SourceLoc loc_;
  int64_t statements_ = 0;
  std::vector<Open> open_;
  std::vector<Map::Axis> axes_;
  std::map<VarId, Expr> definitions_;
  std::map<VarId, VarId> adopted_;
};

}  // namespace jumar::ir
