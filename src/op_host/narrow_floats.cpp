#include "jumar/op/narrow_floats.h"

#include "support/float16.h"

namespace Ops::Base {

uint16_t half_bits_of(float value) { return jumar::float_to_f16(value); }
float half_value_of(uint16_t bits) { return jumar::f16_to_float(bits); }
uint16_t bfloat16_bits_of(float value) { return jumar::float_to_bf16(value); }
float bfloat16_value_of(uint16_t bits) { return jumar::bf16_to_float(bits); }

}  // namespace Ops::Base
