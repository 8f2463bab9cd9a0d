/// What jumar-host can be asked. python/jumar/_operator/host.py writes the requests and reads the answers.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace jumar::op {

/// The operators and tiling structs that the loaded library declares, as JSON.
std::string describe();

/// Runs the callback for `dtypes`, `shapes` or `tiling` on the call in `request`, and gives what it computed as JSON.
std::string run_callback(std::string_view command, std::span<uint64_t> request);

}  // namespace jumar::op
