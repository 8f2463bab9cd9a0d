# A kernel under GoogleTest, in the test's own process.
#
#   cmake -S examples/gtest -B build/gtest -DJumar_DIR="$(jumar --cmake-dir)"
#   cmake --build build/gtest && build/gtest/scale_test
cmake_minimum_required(VERSION 3.21)
project(scale LANGUAGES CXX)

find_package(GTest REQUIRED)
find_package(Jumar REQUIRED)

jumar_add_library(scale SOURCES scale.asc)

add_executable(scale_test scale_test.cpp)
target_link_libraries(scale_test PRIVATE scale GTest::gtest_main)
