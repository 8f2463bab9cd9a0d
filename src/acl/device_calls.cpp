/// ACL's calls about the device, streams and events.
#include <algorithm>
#include <utility>

#include "acl/acl.h"
#include "acl/runtime.h"
#include "support/float16.h"
#include "support/text.h"

using namespace jumar;
using namespace jumar::acl;

namespace {

/// There is nothing in a context.
char the_context;

template <typename T>
T& result(T* place, Caller caller) {
  if (place == nullptr)
    refuse(caller, Code::BadArgument, "the place for the result is null", "pass a variable's address");
  return *place;
}

void check_device(int32_t device, Caller caller) {
  if (device >= 0) return;  // a program written for the fourth card of a server runs too
  throw Refusal{ACL_ERROR_RT_INVALID_DEVICEID,
                {.code = Code::BadArgument,
                 .message = cat("there is no device ", device),
                 .labels = {{caller.loc()}},
                 .help = "devices are counted from 0"}};
}

Event& event_of(Runtime& state, aclrtEvent handle, Caller caller) {
  Event* event = state.streams.event(handle);
  if (event != nullptr) return *event;
  refuse(caller, Code::BadArgument, "this is not an event, or it has been destroyed", "get one from aclrtCreateEvent");
}

/// False if some of its work has failed.
bool wait_for(Runtime& state, Stream& stream) {
  state.streams.host().follow(stream.end);
  return !std::exchange(stream.has_failed, false);
}

[[noreturn]] void pass_failure_on() {
  throw Refusal{ACL_ERROR_RT_AICORE_EXCEPTION, {.message = "a kernel has failed, as its diagnostics say"}};
}

aclError synchronize(aclrtStream stream, Caller caller) {
  return call([&](Runtime& state) {
    if (!wait_for(state, state.stream(stream, caller))) pass_failure_on();
  });
}

}  // namespace

aclError aclInit(const char* /*configPath*/) { return ACL_SUCCESS; }
aclError aclFinalize() { return ACL_SUCCESS; }

aclError aclrtGetLastError(aclrtLastErrLevel /*level*/) {
  aclError error = ACL_SUCCESS;
  call([&](Runtime& state) { error = std::exchange(state.last_error, ACL_SUCCESS); });
  return error;
}

const char* aclGetRecentErrMsg() {
  thread_local std::string message;
  call([](Runtime& state) { message = std::exchange(state.last_message, {}); });
  return message.empty() ? nullptr : message.c_str();
}

aclError aclrtGetDeviceCount(uint32_t* count) {
  return call([&, caller = JUMAR_CALLER](Runtime&) { result(count, caller) = 1; });
}

aclError aclrtSetDevice(int32_t deviceId) {
  return call([&, caller = JUMAR_CALLER](Runtime&) { check_device(deviceId, caller); });
}

aclError aclrtGetDevice(int32_t* deviceId) {
  return call([&, caller = JUMAR_CALLER](Runtime&) { result(deviceId, caller) = 0; });
}

aclError aclrtResetDevice(int32_t deviceId) {
  return call([&, caller = JUMAR_CALLER](Runtime& state) {
    check_device(deviceId, caller);
    for (Stream& stream : state.streams.all()) wait_for(state, stream);
  });
}

aclError aclrtSynchronizeDevice() {
  return call([](Runtime& state) {
    bool sound = true;
    for (Stream& stream : state.streams.all()) sound &= wait_for(state, stream);
    if (!sound) pass_failure_on();
  });
}

aclError aclrtGetRunMode(aclrtRunMode* runMode) {
  return call([&, caller = JUMAR_CALLER](Runtime&) { result(runMode, caller) = ACL_HOST; });
}

const char* aclrtGetSocName() {
  thread_local std::string name;
  call([](Runtime& state) { name = cat("Ascend", state.settings.options.chip->name); });
  return name.c_str();
}

aclError aclrtGetHardwareSyncAddr(void** addr) {
  return call([&, caller = JUMAR_CALLER](Runtime& state) {
    static const Allocation* const registers = state.memory.allocate(kBlockBytes, true, caller);
    result(addr, caller) = registers != nullptr ? registers->data : nullptr;
  });
}

aclError aclrtCreateContext(aclrtContext* context, int32_t deviceId) {
  return call([&, caller = JUMAR_CALLER](Runtime&) {
    check_device(deviceId, caller);
    result(context, caller) = &the_context;
  });
}

aclError aclrtDestroyContext(aclrtContext /*context*/) { return ACL_SUCCESS; }
aclError aclrtSetCurrentContext(aclrtContext /*context*/) { return ACL_SUCCESS; }

aclError aclrtGetCurrentContext(aclrtContext* context) {
  return call([&, caller = JUMAR_CALLER](Runtime&) { result(context, caller) = &the_context; });
}

aclError aclrtCreateStream(aclrtStream* stream) {
  return call([&, caller = JUMAR_CALLER](Runtime& state) { result(stream, caller) = &state.streams.create_stream(); });
}

aclError aclrtDestroyStream(aclrtStream stream) {
  return call([&, caller = JUMAR_CALLER](Runtime& state) {
    Stream& ending = state.stream(stream, caller);
    wait_for(state, ending);
    ending.is_destroyed = stream != nullptr;
  });
}

aclError aclrtSynchronizeStream(aclrtStream stream) { return synchronize(stream, JUMAR_CALLER); }

aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t /*timeout*/) {
  return synchronize(stream, JUMAR_CALLER);
}

aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event) {
  return call([&, caller = JUMAR_CALLER](Runtime& state) {
    state.stream(stream, caller).end.follow(event_of(state, event, caller).at);
  });
}

aclError aclrtCreateEvent(aclrtEvent* event) {
  return call([&, caller = JUMAR_CALLER](Runtime& state) { result(event, caller) = &state.streams.create_event(); });
}

aclError aclrtDestroyEvent(aclrtEvent event) {
  return call([&, caller = JUMAR_CALLER](Runtime& state) { event_of(state, event, caller).is_destroyed = true; });
}

aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream) {
  return call([&, caller = JUMAR_CALLER](Runtime& state) {
    Progress& end = state.stream(stream, caller).end;
    end.follow(state.streams.host());
    event_of(state, event, caller) = {.at = end, .is_recorded = true};
  });
}

aclError aclrtSynchronizeEvent(aclrtEvent event) {
  return call(
      [&, caller = JUMAR_CALLER](Runtime& state) { state.streams.host().follow(event_of(state, event, caller).at); });
}

aclError aclrtEventElapsedTime(float* ms, aclrtEvent startEvent, aclrtEvent endEvent) {
  return call([&, caller = JUMAR_CALLER](Runtime& state) {
    const Event& start = event_of(state, startEvent, caller);
    const Event& end = event_of(state, endEvent, caller);
    if (!start.is_recorded || !end.is_recorded) {
      refuse(caller, Code::BadArgument, "an event has no time until it is recorded", "call aclrtRecordEvent on both");
    }
    result(ms, caller) = static_cast<float>((end.at.microseconds - start.at.microseconds) / 1000);
  });
}

float aclFloat16ToFloat(aclFloat16 value) { return f16_to_float(value); }
aclFloat16 aclFloatToFloat16(float value) { return float_to_f16(value); }
