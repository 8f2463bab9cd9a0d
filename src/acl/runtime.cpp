#include "acl/runtime.h"

#include "acl/acl.h"
#include "support/text.h"

namespace jumar::acl {

Runtime& runtime() {
  static auto* const instance = new Runtime{.settings = {.listener = keep_for_tests}};
  return *instance;
}

bool Runtime::report(Diagnostic diagnostic) {
  std::erase_if(diagnostic.labels, [](const Label& label) { return !label.loc.known(); });
  return settings.listener({.result = {.diagnostics = {std::move(diagnostic)}}});
}

Stream& Runtime::stream(const void* handle, Caller caller) {
  Stream* found = streams.stream(handle);
  if (found != nullptr) return *found;
  refuse(caller, Code::BadArgument, "this is not a stream, or it has been destroyed",
         "get one from aclrtCreateStream, or pass nullptr for the default stream");
}

std::vector<Label> labels_of(Caller caller, const Allocation* allocation) {
  std::vector<Label> labels = {{caller.loc()}};
  if (allocation == nullptr) return labels;
  labels.push_back({allocation->allocated_by.loc(), cat(plural(allocation->bytes, "byte"), " allocated here")});
  if (allocation->is_freed()) labels.push_back({allocation->freed_by.loc(), "freed here"});
  return labels;
}

void refuse(Caller caller, Code code, std::string message, std::string help, const Allocation* allocation) {
  throw Refusal{
      ACL_ERROR_INVALID_PARAM,
      {.code = code, .message = std::move(message), .labels = labels_of(caller, allocation), .help = std::move(help)}};
}

int call(const std::function<void(Runtime&)>& body) {
  Runtime& state = runtime();
  const std::scoped_lock lock(state.mutex);
  try {
    body(state);
    return ACL_SUCCESS;
  } catch (Refusal& refusal) {
    state.last_message = refusal.diagnostic.message;
    if (!refusal.diagnostic.labels.empty()) state.report(std::move(refusal.diagnostic));
    return state.last_error = refusal.error;
  }
}

}  // namespace jumar::acl
