/// What a header for the Ascend 950 needs in order to be read. Host code includes those beside the A2's, and chooses
/// between them by IsRegbaseSocVersion.
#pragma once

#include "jumar/op/utilities.h"

namespace Ops::Base {

struct EleBaseTilingData;
struct EleBaseTilingDataV2;

}  // namespace Ops::Base
