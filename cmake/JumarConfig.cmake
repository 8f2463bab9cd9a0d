# find_package(Jumar): Ascend C kernels in a C++ program's own process. See "Testing from C++" in docs/ascend-c.md.
#
#   Jumar::runtime       ACL, the virtual NPU and <jumar/testing.h>
#   jumar_add_library(NAME SOURCES file... [INCLUDE_DIRECTORIES folder...] [DEFINITIONS macro[=value]...] [AUTO_SYNC bool])
cmake_policy(VERSION 3.21...3.31)

get_filename_component(_jumar_root "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)
# From <prefix>/lib/pythonX.Y/site-packages/jumar.
find_program(Jumar_EXECUTABLE jumar HINTS "${_jumar_root}/../../../../bin" REQUIRED)

if(NOT TARGET Jumar::runtime)
  add_library(Jumar::runtime SHARED IMPORTED GLOBAL)
  set_target_properties(Jumar::runtime PROPERTIES
    IMPORTED_LOCATION "${_jumar_root}/lib/libjumar.so"
    IMPORTED_SONAME libjumar.so
    INTERFACE_INCLUDE_DIRECTORIES "${_jumar_root}/include"
    INTERFACE_COMPILE_FEATURES cxx_std_17)
endif()
unset(_jumar_root)

function(jumar_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" AUTO_SYNC "SOURCES;INCLUDE_DIRECTORIES;DEFINITIONS")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_SOURCES)
    message(FATAL_ERROR "jumar_add_library(${name} SOURCES file... [INCLUDE_DIRECTORIES ...] [DEFINITIONS ...] [AUTO_SYNC bool])")
  endif()
  list(TRANSFORM arg_INCLUDE_DIRECTORIES PREPEND -I)
  list(TRANSFORM arg_DEFINITIONS PREPEND -D)
  set(auto_sync --auto-sync)
  if(DEFINED arg_AUTO_SYNC AND NOT arg_AUTO_SYNC)
    set(auto_sync --no-auto-sync)
  endif()

  set(library "${CMAKE_CURRENT_BINARY_DIR}/lib${name}.so")
  add_custom_command(OUTPUT "${library}"
    COMMAND "${Jumar_EXECUTABLE}" build-library -o "${library}" ${auto_sync} ${arg_INCLUDE_DIRECTORIES} ${arg_DEFINITIONS} ${arg_SOURCES}
    DEPENDS Jumar::runtime
    DEPFILE "${library}.d"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Building Ascend C library lib${name}.so"
    VERBATIM)
  add_custom_target(${name}_build ALL DEPENDS "${library}")

  add_library(${name} SHARED IMPORTED GLOBAL)
  set_target_properties(${name} PROPERTIES
    IMPORTED_LOCATION "${library}"
    IMPORTED_NO_SONAME TRUE
    INTERFACE_LINK_LIBRARIES Jumar::runtime)
  add_dependencies(${name} ${name}_build)
endfunction()
