/// What passes between the cube core and the vector cores.
#include <algorithm>

#include "ir/queries.h"
#include "passes/analysis/uses.h"
#include "passes/edits.h"
#include "passes/lowering/evaluator.h"
#include "triton/tidy.h"

namespace jumar::triton {

using namespace ir;

namespace {

bool is_product(const Stmt* stmt) { return as_tile(*stmt, TileKind::Gemm) != nullptr; }

bool is_clearing(const Kernel& kernel, const Stmt* stmt) {
  const Map* map = stmt->as<Map>();
  return map != nullptr && fills_buffer(kernel, *map) && is_all_zero_bits(map->value);
}

/// Whether the statement is a store that could be made from L0C.
bool is_plain_store(const Stmt* stmt) {
  const Tile* copy = as_tile(*stmt, TileKind::Copy);
  if (copy == nullptr) return false;
  const Region& source = copy->regions[1];
  return copy->regions[0].extents.back().defined() && source.shape().size() == source.origin.size() &&
         are_all_zero(source.origin);
}

/// Whether the statement loads rows from their first column on, which is all that the cube core can.
bool is_plain_load(const Kernel& kernel, const Stmt* stmt) {
  const Tile* copy = as_tile(*stmt, TileKind::Copy);
  if (copy == nullptr || kernel.mem(copy->regions[1].buffer) != Mem::GM) return false;
  const Region& target = copy->regions[0];
  return copy->regions[1].extents.back().defined() && target.extents.back().defined() && target.origin.back().is(0);
}

class ProductPlacer {
 public:
  ProductPlacer(Kernel& kernel, BufferId product) : kernel_(kernel), product_(product), users_(users_of(kernel)) {}

  void place() {
    const Users& users = users_.at(product_);
    const bool is_cube_work = !users.is_viewed && std::ranges::all_of(users.writers, [&](const Stmt* stmt) {
      return is_product(stmt) || is_clearing(kernel_, stmt);
    });
    if (is_cube_work && place_within(kernel_.body)) kernel_[product_].mem = Mem::L0C;
  }

 private:
  /// False unless some block first finishes the product and then reads it.
  bool place_within(Block& block) {
    const Users& users = users_.at(product_);
    const auto holds_any = [&](const Stmt& stmt, const std::set<Stmt*>& wanted) {
      bool found = false;
      passes::for_each_reference_in(
          stmt, [&](const Stmt& it, const Reference&) { found |= wanted.contains(const_cast<Stmt*>(&it)); });
      return found;
    };
    const auto touches = [&](const Stmt& stmt) { return passes::touches(kernel_, stmt, product_); };
    if (std::ranges::count_if(block, touches) == 1) {
      std::vector<Block*> inner = blocks_of(*std::ranges::find_if(block, touches));
      std::erase_if(inner, [&](const Block* body) { return std::ranges::none_of(*body, touches); });
      return inner.size() == 1 && place_within(*inner[0]);
    }
    const auto reader = std::ranges::find_if(block, [&](const Stmt& stmt) { return holds_any(stmt, users.readers); });
    if (std::any_of(reader, block.end(), [&](const Stmt& stmt) { return holds_any(stmt, users.writers); }))
      return false;
    if (std::ranges::all_of(users.readers, is_plain_store) || store_converted(block, reader)) return true;
    if (users.writers.size() == 1 && std::ranges::any_of(block, [&](Stmt& it) { return users.writers.contains(&it); }))
      return false;

    const BufferId in_ub = kernel_.add(Buffer(kernel_[product_]));
    std::for_each(reader, block.end(), [&](Stmt& stmt) { rename(stmt, {{product_, in_ub}}); });
    const auto done = std::find_if(std::make_reverse_iterator(reader), block.rend(), touches).base();
    block.insert(done, {Tile{.regions = {kernel_.whole(in_ub), kernel_.whole(product_)}}, reader->loc});
    return true;
  }

  /// Drops a conversion whose result is only stored: the store converts.
  bool store_converted(Block& block, Block::iterator reader) {
    const Map* map = reader->as<Map>();
    if (map == nullptr || users_.at(product_).readers.size() != 1 || !fills_buffer(kernel_, *map)) return false;
    const BufferId converted = map->target.buffer;
    const Users& users = users_.at(kernel_.root(converted));
    const Expr element = kernel_.read({product_, map->target.indices});
    const DType dtype = kernel_[converted].dtype;
    if (kernel_[converted].shape != kernel_[product_].shape || map->value != cast(dtype, element) ||
        !fixpipe_converts(element.dtype(), dtype) || users.is_viewed || users.writers.size() != 1 ||
        !std::ranges::all_of(users.readers, is_plain_store)) {
      return false;
    }
    for (Stmt* store : users.readers) rename(*store, {{converted, product_}});
    block.erase(reader);
    return true;
  }

  Kernel& kernel_;
  const BufferId product_;
  const std::map<BufferId, Users> users_;
};

}  // namespace

void place_products(Kernel& kernel) {
  std::set<BufferId> products;
  for_each_stmt(kernel.body, [&](Stmt& stmt) {
    if (is_product(&stmt)) products.insert(stmt.as<Tile>()->regions[0].buffer);
  });
  for (const BufferId product : products) ProductPlacer(kernel, product).place();
}

void place_operands(Kernel& kernel) {
  const auto is_cube_work = [&](const Stmt* stmt) { return is_plain_load(kernel, stmt) || is_clearing(kernel, stmt); };
  for (const auto& [buffer, users] : users_of(kernel)) {
    // `place_buffers` still has to see whether the cube core knows the addresses.
    if (!users.is_viewed && std::ranges::all_of(users.readers, is_product) &&
        std::ranges::all_of(users.writers, is_cube_work))
      kernel[buffer].mem.reset();
  }
}

void pass_scalars_to_cube(Kernel& kernel) {
  Block steering = kernel.body;
  expand(steering, [](Stmt&& stmt, Block& out) {
    const bool is_other_work = stmt.as<Map>() != nullptr || stmt.as<Store>() != nullptr ||
                               stmt.as<Print>() != nullptr || (stmt.as<Tile>() != nullptr && !is_product(&stmt));
    if (!is_other_work) out.push_back(std::move(stmt));
  });
  passes::remove_dead_code(steering);
  const auto needs_vector_core = [&](const Expr& e) {
    return passes::needs_vector_unit(e) || (e.kind() == ExprKind::Load && is_on_chip(kernel[e->buffer].role));
  };
  std::set<VarId> wanted;
  for_each_stmt(steering, [&](Stmt& stmt) {
    if (const Let* let = stmt.as<Let>(); let != nullptr && contains(let->value, needs_vector_core))
      wanted.insert(let->var);
  });

  expand(kernel.body, [&](Stmt&& stmt, Block& out) {
    if (Let* let = stmt.as<Let>(); let != nullptr && wanted.contains(let->var)) {
      const DType dtype = let->value.dtype();
      const BufferId mailbox =
          passes::add_workspace(kernel, kernel[let->var].name, dtype, {kCacheLineBytes / size_of(dtype)}, stmt.loc);
      const Element slot{mailbox, {kernel.read(kernel.block_var), 0}};
      out.push_back({Store{slot, std::exchange(let->value, kernel.read(slot))}, stmt.loc});
    }
    out.push_back(std::move(stmt));
  });
}

}  // namespace jumar::triton
