#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cmath>

#include "bindings/bindings.h"
#include "bindings/conversions.h"
#include "support/text.h"
#include "timing/profile.h"
#include "timing/replay.h"

namespace jumar::bindings {
namespace {

using namespace nb::literals;
using namespace timing;

/// An array that an enumeration indexes, as a dictionary of its names.
template <typename Enum, typename Value, size_t N, typename Convert = std::identity>
auto by_name(const std::array<Value, N>& values, Convert convert = {}) {
  std::map<std::string_view, std::decay_t<decltype(convert(values[0]))>> named;
  for (size_t i = 0; i < N; ++i) named[name_of(static_cast<Enum>(i))] = convert(values[i]);
  return named;
}

template <typename Class, typename Enum>
auto named(Enum Class::* member) {
  return [member](const Class& self) { return name_of(self.*member); };
}

void bind_profile_parts(nb::module_& module) {
  nb::class_<CoreTime>(module, "CoreTime")
      .def_prop_ro("block", [](const CoreTime& self) { return self.id.block; })
      .def_prop_ro("kind", [](const CoreTime& self) { return name_of(self.id.kind); })
      .def_prop_ro("subblock", [](const CoreTime& self) { return self.id.subblock; })
      .def_ro("begin_us", &CoreTime::begin_us)
      .def_ro("end_us", &CoreTime::end_us)
      .def_prop_ro("busy_us", [](const CoreTime& self) { return by_name<Pipe>(self.busy_us); })
      .def_prop_ro("bytes", [](const CoreTime& self) { return by_name<Pipe>(self.bytes); });

  nb::class_<SiteTime>(module, "SiteTime")
      .def_prop_ro("loc", [](const SiteTime& self) { return self.source.loc; })
      .def_prop_ro("operand_names", [](const SiteTime& self) { return self.source.operand_names; })
      .def_prop_ro("op", [](const SiteTime& self) { return spec_of(self.op).ascend_c; })
      .def_prop_ro("pipe", named(&SiteTime::pipe))
      .def_prop_ro("core", named(&SiteTime::core))
      .def_ro("count", &SiteTime::count)
      .def_ro("busy_us", &SiteTime::busy_us)
      .def_ro("scalar_us", &SiteTime::scalar_us)
      .def_ro("branch_us", &SiteTime::branch_us)
      .def_ro("stalled_us", &SiteTime::stalled_us)
      .def_ro("bytes", &SiteTime::bytes)
      .def_ro("bursts", &SiteTime::bursts)
      .def_ro("repeated_bytes", &SiteTime::repeated_bytes)
      .def_ro("flops", &SiteTime::flops);

  nb::class_<Slice>(module, "Slice")
      .def_ro("core", &Slice::core)
      .def_ro("site", &Slice::site)
      .def_prop_ro("pipe", named(&Slice::pipe))
      .def_ro("is_stall", &Slice::is_stall)
      .def_ro("is_critical", &Slice::is_critical)
      .def_ro("begin_us", &Slice::begin_us)
      .def_ro("end_us", &Slice::end_us);

  nb::class_<Residence>(module, "Residence")
      .def_ro("core", &Residence::core)
      .def_ro("site", &Residence::site)
      .def_prop_ro("mem", named(&Residence::mem))
      .def_ro("begin_byte", &Residence::begin_byte)
      .def_ro("end_byte", &Residence::end_byte)
      .def_ro("begin_us", &Residence::begin_us)
      .def_ro("end_us", &Residence::end_us);

  nb::class_<CriticalTime>(module, "CriticalTime").def_ro("site", &CriticalTime::site).def_ro("us", &CriticalTime::us);
}

void bind_profile(nb::module_& module) {
  nb::class_<Profile>(module, "Profile", "Each use of a list builds it anew.")
      .def_ro("total_us", &Profile::total_us)
      .def_ro("launch_us", &Profile::launch_us)
      .def_ro("blocks", &Profile::blocks)
      .def_ro("cores", &Profile::cores)
      .def_ro("sites", &Profile::sites)
      .def_prop_ro("stalled_us",
                   [](const Profile& self) {
                     return by_name<Pipe>(self.stalled_us, [](const auto& causes) { return by_name<Stall>(causes); });
                   })
      .def_ro("hbm_bytes", &Profile::hbm_bytes)
      .def_ro("cube_flops", &Profile::cube_flops)
      .def_ro("vector_flops", &Profile::vector_flops)
      .def_ro("memory_floor_us", &Profile::memory_floor_us)
      .def_ro("cube_floor_us", &Profile::cube_floor_us)
      .def_ro("vector_floor_us", &Profile::vector_floor_us)
      .def_ro("critical_path", &Profile::critical_path)
      .def_ro("slices", &Profile::slices)
      .def_ro("residences", &Profile::residences);
}

std::vector<TimingConstant> constants_of(const Chip& chip) {
  std::vector<TimingConstant> constants(timing_constants().begin(), timing_constants().end());
  for (TimingConstant& constant : constants) constant.value = chip.timing->*constant.member;
  return constants;
}

Estimate replay_with(const nb::bytes& trace, const Chip& chip, const std::map<std::string, double>& changes,
                     bool profile) {
  ChipTiming constants = *chip.timing;
  for (const auto& [name, value] : changes) {
    const auto constant = std::ranges::find(timing_constants(), name, &TimingConstant::name);
    if (constant == timing_constants().end()) throw nb::key_error(name.c_str());
    if (!std::isfinite(value) || value < 0) throw nb::value_error(cat(name, " must be finite, and 0 or more").c_str());
    constants.*constant->member = value;
  }
  const std::string_view bytes = view_of(trace);
  const nb::gil_scoped_release no_gil;
  return replay(decode_trace(bytes), chip, constants, profile);
}

}  // namespace

void bind_timing(nb::module_& module) {
  bind_profile_parts(module);
  bind_profile(module);

  nb::class_<TimingConstant>(module, "TimingConstant")
      .def_ro("name", &TimingConstant::name)
      .def_ro("value", &TimingConstant::value)
      .def_ro("unit", &TimingConstant::unit)
      .def_prop_ro("basis", named(&TimingConstant::basis));

  nb::class_<Estimate>(module, "Estimate", "By kind of core and by pipe, times are means over the physical cores.")
      .def_ro("total_us", &Estimate::total_us)
      .def_prop_ro("busy_us",
                   [](const Estimate& self) {
                     return by_name<CoreKind>(self.busy_us, [](const auto& pipes) { return by_name<Pipe>(pipes); });
                   })
      .def_ro("profile", &Estimate::profile, nb::for_getter(nb::sig("def profile(self, /) -> Profile | None")));

  module.def("timing_constants", &constants_of, "chip"_a);
  module.def("replay", &replay_with, "trace"_a, "chip"_a, "constants"_a = std::map<std::string, double>(),
             "profile"_a = false, "Times `LaunchResult.trace` again, with some constants changed.");
  module.def(
      "host_copy_us", [](const Chip& chip, int64_t bytes) { return host_copy_us(*chip.timing, bytes); }, "chip"_a,
      "bytes"_a);
  module.def(
      "least_call_us",
      [](const Chip& chip, double read_bytes, double written_bytes, double multiplications, int element_bytes) {
        const Costs costs(chip, *chip.timing);
        return costs.to_us(costs.least_call(read_bytes, written_bytes, multiplications, element_bytes));
      },
      "chip"_a, "read_bytes"_a, "written_bytes"_a, "multiplications"_a, "element_bytes"_a);
}

}  // namespace jumar::bindings
