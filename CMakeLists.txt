cmake_minimum_required(VERSION 3.26)
project(jumar LANGUAGES CXX)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12)
  message(FATAL_ERROR "Jumar needs g++ 12 or later, not ${CMAKE_CXX_COMPILER_VERSION}: install one and set CXX to it")
endif()

option(JUMAR_TESTS "Build the C++ tests (needs GoogleTest)" OFF)
option(JUMAR_WERROR "Treat warnings as errors" OFF)
set(JUMAR_SANITIZE "" CACHE STRING "`address` (with UBSan) or `thread`: see docs/testing.md")
option(JUMAR_FUZZ "Build the fuzzers (needs clang)" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_FLAGS_SANITIZED "-Og -g1 -fno-omit-frame-pointer")  # -Og builds as fast as -O0
if(NOT CMAKE_BUILD_TYPE AND JUMAR_SANITIZE)
  set(CMAKE_BUILD_TYPE Sanitized)
elseif(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()
find_package(Threads REQUIRED)

add_library(jumar_options INTERFACE)
target_include_directories(jumar_options INTERFACE src)
# No implicit fused multiply-add: a kernel gives the same bits on every host and through both doors.
target_compile_options(jumar_options INTERFACE
  -ffp-contract=off -fno-semantic-interposition
  -Wall -Wextra -Wno-missing-field-initializers -Wno-dangling-else -Werror=switch $<$<BOOL:${JUMAR_WERROR}>:-Werror>)

if(JUMAR_SANITIZE STREQUAL address)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  target_compile_definitions(jumar_options INTERFACE JUMAR_SANITIZE_ADDRESS _GLIBCXX_ASSERTIONS)
elseif(JUMAR_SANITIZE STREQUAL thread)
  set(sanitizers -fsanitize=thread)
  target_compile_definitions(jumar_options INTERFACE JUMAR_SANITIZE_THREAD)
elseif(JUMAR_SANITIZE)
  message(FATAL_ERROR "JUMAR_SANITIZE is `address` or `thread`, not `${JUMAR_SANITIZE}`")
endif()
target_compile_options(jumar_options INTERFACE ${sanitizers} $<$<BOOL:${JUMAR_FUZZ}>:-fsanitize=fuzzer-no-link>)
target_link_options(jumar_options INTERFACE ${sanitizers})

# jumar_room(NAME USES...): the library of src/NAME, and the rooms that it may use.
function(jumar_room name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cpp)
  list(TRANSFORM ARGN PREPEND jumar_)
  if(sources)
    add_library(jumar_${name} STATIC ${sources})
    target_link_libraries(jumar_${name} PUBLIC jumar_options ${ARGN})
  else()
    add_library(jumar_${name} INTERFACE)
    target_link_libraries(jumar_${name} INTERFACE jumar_options ${ARGN})
  endif()
endfunction()

jumar_room(support)
jumar_room(isa support)

# The compiler.
jumar_room(ir isa)
jumar_room(passes ir)
jumar_room(emit ir)
jumar_room(triton passes)
# Lowering a kernel takes milliseconds either way, and these are half of the build.
target_compile_options(jumar_passes PRIVATE $<$<CONFIG:Release>:-O1>)
target_compile_options(jumar_triton PRIVATE $<$<CONFIG:Release>:-O1>)

# From a tensor graph to TileLang source.
jumar_room(plan isa)
target_compile_options(jumar_plan PRIVATE $<$<CONFIG:Release>:-O1>)

# The judge. It shares nothing with the compiler but the instruction table.
jumar_room(device isa)
jumar_room(hazards device)
jumar_room(timing device)
jumar_room(launch hazards timing)
jumar_room(tune timing)
target_compile_options(jumar_tune PRIVATE $<$<CONFIG:Release>:-O1>)

# The device's inner loops are built for each SIMD level, and chosen at run time.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2 -mavx2 -mfma -mf16c)
  set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  foreach(level avx2 avx512)
    set_source_files_properties(src/device/semantics/simd/${level}.cpp PROPERTIES COMPILE_OPTIONS "${${level}}")
  endforeach()
endif()

# Reads hand-written Ascend C, and rewrites it for the host compiler.
jumar_room(driver support)

# The doors onto the device.
jumar_room(exec ir launch)
jumar_room(ascendc exec)
target_include_directories(jumar_ascendc PUBLIC include)
target_link_libraries(jumar_ascendc PUBLIC ${CMAKE_DL_LIBS})
jumar_room(acl ascendc)

# What an operator's host code calls. A process that runs such code holds all of it, whatever it uses itself.
jumar_room(op_host isa)
target_include_directories(jumar_op_host PUBLIC include)
target_compile_options(jumar_op_host PRIVATE $<$<CONFIG:Release>:-O0>)
set(JUMAR_OP_HOST $<LINK_LIBRARY:WHOLE_ARCHIVE,jumar_op_host>)
include(cmake/spellings.cmake)

# The process that an operator's shape inference and tiling run in.
add_executable(jumar-host src/op_worker/main.cpp src/op_worker/callbacks.cpp src/op_worker/describe.cpp)
target_compile_options(jumar-host PRIVATE $<$<CONFIG:Release>:-O0>)
target_link_libraries(jumar-host PRIVATE ${JUMAR_OP_HOST} ${CMAKE_DL_LIBS})
set_target_properties(jumar-host PROPERTIES ENABLE_EXPORTS ON)

# The process that native kernels run in. They find the run-time library among its symbols.
add_executable(jumar-worker src/worker/main.cpp)
set(JUMAR_RUNTIME $<LINK_LIBRARY:WHOLE_ARCHIVE,jumar_acl,jumar_ascendc> ${JUMAR_OP_HOST} Threads::Threads)
target_link_libraries(jumar-worker PRIVATE ${JUMAR_RUNTIME})
set_target_properties(jumar-worker PROPERTIES ENABLE_EXPORTS ON)

# The same run-time library for the user's own process: see cmake/JumarConfig.cmake.
add_library(jumar SHARED src/acl/launch.h)
set_target_properties(jumar PROPERTIES LINKER_LANGUAGE CXX)
target_link_libraries(jumar PRIVATE ${JUMAR_RUNTIME})
target_link_options(jumar PRIVATE LINKER:-Bsymbolic-functions)

set(JUMAR_CORE jumar_triton jumar_tune jumar_plan jumar_acl jumar_driver jumar_passes jumar_emit jumar_exec jumar_ascendc Threads::Threads)

add_executable(jumar_device_benchmark EXCLUDE_FROM_ALL benchmarks/device.cpp)
target_link_libraries(jumar_device_benchmark PRIVATE jumar_launch Threads::Threads)

if(SKBUILD)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(nanobind CONFIG REQUIRED)
  file(GLOB bindings CONFIGURE_DEPENDS src/bindings/*.cpp)
  nanobind_add_module(_core NB_SUPPRESS_WARNINGS NOSTRIP ${bindings})
  target_link_libraries(_core PRIVATE ${JUMAR_CORE})
  target_link_options(_core PRIVATE LINKER:-Bsymbolic-functions)  # its own calls skip the PLT
  nanobind_add_stub(_core_stub MODULE _core OUTPUT _core.pyi PYTHON_PATH $<TARGET_FILE_DIR:_core> DEPENDS _core)
  install(TARGETS _core LIBRARY DESTINATION jumar)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_core.pyi DESTINATION jumar)
  add_dependencies(_core_stub jumar jumar-worker jumar-host)
  install(TARGETS jumar-worker jumar-host RUNTIME DESTINATION jumar/libexec)
  install(TARGETS jumar LIBRARY DESTINATION jumar/lib)
  install(FILES cmake/JumarConfig.cmake DESTINATION jumar/cmake)
  install(DIRECTORY include DESTINATION jumar)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/spellings/ DESTINATION jumar/include)
  install(FILES src/isa/op.h DESTINATION jumar/include/isa)
endif()

if(JUMAR_TESTS)
  find_package(GTest REQUIRED)
  file(GLOB_RECURSE tests CONFIGURE_DEPENDS tests/cpp/*.cpp)
  set(tested ${JUMAR_CORE})
  if(JUMAR_SANITIZE STREQUAL thread)  # only launches start threads
    list(FILTER tests INCLUDE REGEX "tests/cpp/(device|hazards|timing|launch|exec)/")
    set(tested jumar_exec Threads::Threads)
  endif()
  add_executable(jumar_tests ${tests})
  target_include_directories(jumar_tests PRIVATE tests/cpp)
  target_compile_options(jumar_tests PRIVATE $<$<CONFIG:Release>:-O0>)  # they build three times faster, and the core does the work
  target_link_libraries(jumar_tests PRIVATE ${tested} GTest::gtest_main)
  enable_testing()
  add_test(NAME core COMMAND jumar_tests)
endif()

# jumar_fuzzer(NAME USES...): tests/fuzz/NAME.cpp. Without JUMAR_FUZZ it only gives clang-tidy a compile command.
function(jumar_fuzzer name)
  add_executable(jumar_fuzz_${name} EXCLUDE_FROM_ALL tests/fuzz/${name}.cpp)
  list(TRANSFORM ARGN PREPEND jumar_)
  target_link_libraries(jumar_fuzz_${name} PRIVATE ${ARGN})
  target_link_options(jumar_fuzz_${name} PRIVATE -fsanitize=fuzzer)
endfunction()

if(JUMAR_TESTS OR JUMAR_FUZZ)
  jumar_fuzzer(ir ir)
  jumar_fuzzer(passes passes)
  jumar_fuzzer(ascend_c driver)
  jumar_fuzzer(diff support)
  target_sources(jumar_fuzz_diff PRIVATE src/tune/diff.cpp)  # its room would bring the whole device
endif()
