/// Tracing gives each block a buffer of its own. These steps, in this order, leave only the buffers that are needed.
#pragma once

#include <map>
#include <set>

#include "ir/kernel.h"

namespace jumar::triton {

/// Drops what has no effect on GM or on printing.
void drop_unread_blocks(ir::Kernel& kernel);

/// Computes a block within the one Map that reads it, unless that would keep more bytes live than it saves.
void fuse_maps(ir::Kernel& kernel);

/// Gives the two sides of a copy one buffer, where their lives allow. That is how a loop updates a block in place.
void drop_copies(ir::Kernel& kernel);

/// Leaves a product in L0C for as long as only the cube core works on it, and stores it from there if it can.
void place_products(ir::Kernel& kernel);

/// Lets a Map overwrite an operand that nothing reads afterwards.
void compute_in_place(ir::Kernel& kernel);

/// Lets a block that is loaded only to be multiplied go straight to L1.
void place_operands(ir::Kernel& kernel);

/// Spares narrow rows their padding, where a block is only copied whole and computed on element by element.
void keep_dense(ir::Kernel& kernel);

/// Sends through GM the scalars that only a vector core can compute, if they steer a product.
void pass_scalars_to_cube(ir::Kernel& kernel);

/// The statements that use an on-chip buffer or a view of it.
struct Users {
  std::set<ir::Stmt*> writers;
  std::set<ir::Stmt*> readers;
  bool is_viewed = false;
};
std::map<ir::BufferId, Users> users_of(ir::Kernel& kernel);

/// Whether a Map writes all of its buffer, with one axis for each of the buffer's long ones, in order.
bool fills_buffer(const ir::Kernel& kernel, const ir::Map& map);

/// Replaces buffers in a statement and in those inside it.
void rename(ir::Stmt& stmt, const std::map<ir::BufferId, ir::BufferId>& names);

}  // namespace jumar::triton
