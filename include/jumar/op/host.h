/// What every host file of an operator starts with, precompiled. The vendor's headers bring in these standard ones, and
/// operators count on it. Log macros and Ops::Base are left out, since projects define their own under the same names.
#pragma once

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <cstring>
#include <functional>
#include <iostream>
#include <limits>
#include <map>
#include <memory>
#include <numeric>
#include <set>
#include <sstream>
#include <unordered_map>

#include "jumar/op/definition.h"
#include "jumar/op/tiling_data.h"
