/// Small questions about expressions and statements, which passes, front ends and the emitter all ask.
#pragma once

#include <functional>
#include <set>
#include <span>
#include <vector>

#include "ir/kernel.h"
#include "ir/walk.h"

namespace jumar::ir {

int node_count(const Expr& expr);
/// A constant of any dtype whose bits are all clear. Unlike `is(0)`, that takes in 0.0.
bool is_all_zero_bits(const Expr& expr);
bool are_all_zero(std::span<const Expr> indices);
bool uses_any(const Expr& expr, std::span<const VarId> vars);
/// Whether `expr` reads no memory and no mutable variable, so that it means the same wherever it is in scope.
bool is_stable(const Kernel& kernel, const Expr& expr);
/// The conditions that `condition` joins with And, in order.
std::vector<Expr> conjuncts_of(const Expr& condition);

/// A For or a While.
bool is_loop(const Stmt& stmt);
/// The statement as this instruction, or as a Tile of this kind; else null.
const Instr* as_instr(const Stmt& stmt, Op op);
Tile* as_tile(Stmt& stmt, TileKind kind);
const Tile* as_tile(const Stmt& stmt, TileKind kind);
/// Those that a statement's own expressions read, but not those of its blocks.
std::set<VarId> variables_read(const Stmt& stmt);

/// The first statement at any depth that passes `test`, or null.
const Stmt* find_stmt(const Block& block, const std::function<bool(const Stmt&)>& test);
bool has_instr(const Block& block, Op op);

}  // namespace jumar::ir
