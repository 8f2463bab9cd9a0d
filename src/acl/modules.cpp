#include "acl/modules.h"

#include <dlfcn.h>

#include <algorithm>

#include "support/check.h"
#include "support/text.h"

namespace jumar::acl {
namespace {

/// By library and line of the launch, in the order of registering.
std::map<std::pair<uintptr_t, int>, std::vector<host::Thunk*>>& thunks() {
  static std::map<std::pair<uintptr_t, int>, std::vector<host::Thunk*>> registered;
  return registered;
}

const ascendc::Library& library_at(const std::string& path) {
  static auto* const loaded = new std::map<std::string, ascendc::Library>;  // they stay until the process ends
  return loaded->try_emplace(path, path).first->second;
}

const host::Module& module_at(const std::string& path) {
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD);
  const void* module = handle != nullptr ? dlsym(handle, "jumar_module") : nullptr;
  JUMAR_CHECK(module != nullptr, "a launch comes from a library that the driver did not build");
  dlclose(handle);
  return *static_cast<const host::Module*>(module);
}

host::Thunk* counterpart(host::Thunk* thunk, uintptr_t other_library) {
  for (const auto& [place, ours] : thunks()) {
    const auto found = std::find(ours.begin(), ours.end(), thunk);
    if (found == ours.end()) continue;
    const auto theirs = thunks().find({other_library, place.second});
    if (theirs != thunks().end() && theirs->second.size() == ours.size()) return theirs->second[found - ours.begin()];
  }
  fail(Code::NotImplemented, {}, "this launch is compiled for one kind of core but not for the other",
       "keep `<<<>>>` out of code that depends on the kind of core");
}

/// "add" for "ops::add<float, 8>".
std::string bare_name(std::string_view callee) {
  callee = callee.substr(0, callee.find('<'));
  std::string name(callee.substr(callee.find_last_of(':') + 1));
  std::erase(name, ' ');
  return name;
}

}  // namespace

FoundKernel find_kernel(const host::Launch& launch, const Settings& settings) {
  const std::string path = binary_of(reinterpret_cast<const void*>(launch.thunk)).path;
  const host::Module& module = module_at(path);
  FoundKernel found{.name = bare_name(launch.callee)};
  const host::Kernel* kernel = module.kernels;
  while (kernel->name != nullptr && kernel->name != found.name) ++kernel;

  for (std::string_view rest = kernel->parameters; !rest.empty(); rest.remove_prefix(rest.find(',') + 1)) {
    found.parameters.emplace_back(rest.substr(0, rest.find(',')));
  }
  found.native = {.loc = {intern_path(kernel->file), kernel->line},
                  .shape = {kernel->cube, kernel->vectors},
                  .auto_sync = module.auto_sync && !settings.strict};
  for (const CoreKind kind : {CoreKind::Cube, CoreKind::Vector}) {
    if (kind == CoreKind::Cube ? !kernel->cube : kernel->vectors == 0) continue;
    const bool is_here = module.is_cube_side == (kind == CoreKind::Cube);
    const std::string other = settings.cube_library.empty() ? path + ".cube" : settings.cube_library;
    const int index = static_cast<int>(kind);
    found.native.libraries[index] = is_here ? path : other;
    found.libraries[index] = &library_at(found.native.libraries[index]);
    found.thunks[index] = is_here ? launch.thunk : counterpart(launch.thunk, found.libraries[index]->base());
  }
  return found;
}

}  // namespace jumar::acl

bool jumar_register_thunk(int line, jumar::host::Thunk* thunk) {
  using namespace jumar::acl;
  thunks()[{binary_of(reinterpret_cast<const void*>(thunk)).base, line}].push_back(thunk);
  return true;
}
