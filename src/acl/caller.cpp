#include "acl/caller.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <map>

#include "ascendc/sites.h"
#include "support/text.h"

namespace jumar::acl {

Binary binary_of(const void* code) {
  Dl_info info{};
  link_map* map = nullptr;
  if (dladdr1(code, &info, reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP) == 0) return {};
  return {*map->l_name != '\0' ? map->l_name : cat("/proc/", getpid(), "/exe"), map->l_addr};
}

SourceLoc Caller::loc() const {
  thread_local std::map<const void*, SourceLoc> known;
  const auto [place, is_new] = known.try_emplace(address);
  if (is_new && is_known()) {
    const Binary binary = binary_of(address);
    place->second = ascendc::LineTable(binary.path).at(reinterpret_cast<uintptr_t>(address) - 1 - binary.base);
  }
  return place->second;
}

}  // namespace jumar::acl
