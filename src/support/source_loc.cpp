#include "support/source_loc.h"

#include <mutex>
#include <set>
#include <string>

namespace jumar {

std::string_view intern_path(std::string_view path) {
  static std::mutex mutex;
  static std::set<std::string, std::less<>> paths;
  const std::scoped_lock lock(mutex);
  return *paths.emplace(path).first;
}

}  // namespace jumar
