#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "driver/outline.h"
#include "driver/rewrite.h"
#include "support/diagnostic.h"
#include "support/repeated.h"
#include "support/text.h"

namespace jumar::driver {
namespace {

std::string rewritten(std::string_view source, const std::vector<std::string>& includes = {}) {
  const std::string text = rewrite(source, "k.asc", includes);
  return text.substr(text.find('\n') + 1);
}

std::string squeezed(std::string text) {
  std::erase(text, ' ');
  return text;
}

Cores cores_in(std::string_view source) {
  const Outline files[] = {outline_of(source, "k.asc")};
  return kernels_of(files).at(0).cores;
}

/// As "file:line message"; empty if the source is read and rewritten.
std::string refusal_of(std::string_view source) {
  try {
    outline_of(source, "k.asc");
    rewritten(source);
  } catch (const DiagnosticError& error) {
    const SourceLoc loc = error.diagnostic().labels.at(0).loc;
    return cat(loc.file, ':', loc.line, ' ', error.what());
  }
  return {};
}

TEST(Rewrite, LaunchesOfEveryForm) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"k<<<1, 0, s>>>(x);", "JUMAR_LAUNCH(k)(1,0,s)(x);"},
      {"if (a) ns::k<A<B>, (2 > 1)><<<n >> 1, f<T>()>>>\n(x);",
       "if(a)JUMAR_LAUNCH(ns::k<A<B>,(2>1)>)(n>>1,f<T>())\n(x);"},
      {"return ::k<<<size<T>>>>();", "returnJUMAR_LAUNCH(::k)(size<T>)();"},
      {"(*p) << <1>> > ();", "JUMAR_LAUNCH((*p))(1)();"},
      {"#define GO(n) \\\n k##n<<<1>>>()", "#defineGO(n)\\\nJUMAR_LAUNCH(k##n)(1)()"},
      {"#include <a>\nk<<<1>>>();", "#include<a>\nJUMAR_LAUNCH(k)(1)();"},
  };
  for (const auto& [source, expected] : cases) EXPECT_EQ(squeezed(rewritten(source)), expected);
}

TEST(Rewrite, LeavesAloneWhatOnlyLooksLikeAscendC) {
  for (const std::string_view source : {
           "// k<<<1>>>() \\\n k<<<1>>>()",
           "/* k<<<1>>>() */ \"k<<<1>>>()\\\" [aicore] f\"",
           "R\"x(k<<<1>>>() )\" k<<<1>>>())x\" 1'000 '\"'",
           "friend S& operator<<<T>(S&, A<B<C<T>>>(x));",
           "x = table[aicore] + table[host];",
           "#ifndef __vector__\n#define __vector__\n#endif\n#if defined(__cube__)\n#endif",
           "namespace n { template <class T> void f(); template <> void f<int>(); }",
           "extern \"C\" void host();",
           "void f(__ubuf__ int a[2]) { __ubuf__ int* b[2]; __ubuf__ int c[1] = {0}; assert(f(1, \"x\")); }",
           "namespace n { __ubuf__ int a[2]; } struct S { void f() {} __ubuf__ int b[2]; };",
       }) {
    EXPECT_EQ(rewritten(source), source);
  }
}

TEST(Rewrite, ArraysInUbAndAssertionsWithMessages) {
  EXPECT_EQ(squeezed(rewritten("void f() { {} { static __ubuf__ n::T a[N[0]][2], b[1]; } }")),
            "voidf(){{}{__ubuf__n::T(&a)[N[0]][2]=::jumar::abi::UbArray(),(&b)[1]=::jumar::abi::UbArray();}}");
  EXPECT_EQ(rewritten("assert(a, \"%d\", a);"), "ascendc_assert(a, \"%d\", a);");
}

TEST(Rewrite, KeepsColumnsWhereItOnlyRemoves) {
  EXPECT_EQ(rewritten("inline [host, aicore] void f();"), "inline                void f();");
  EXPECT_EQ(rewritten("extern \"C\" __global__ __mix__(1, 2) void k();"),
            "           __global__               void k();");
}

TEST(Rewrite, RedirectsIncludesAndNamesTheFile) {
  EXPECT_EQ(rewritten("\xEF\xBB\xBF#include <a//b>\n # include \"c.h\"", {"", "1.h"}),
            "#include <a//b>\n # include \"1.h\"");
  EXPECT_EQ(rewrite("", "\xE7\"\\", {}), "#line 1 \"\\347\\042\\134\"\n");
}

TEST(Outline, CoresComeFromAttributesThenTheTaskTypeThenCalls) {
  EXPECT_EQ(cores_in("__cube__ __global__ void k() { TQue<VECIN> q; }"), (Cores{true, 0}));
  EXPECT_EQ(cores_in("__global__ __mix__(1, 1) void k() {}"), (Cores{true, 1}));
  EXPECT_EQ(cores_in("__global__ __mix__(0, 1) void k() {}"), (Cores{false, 1}));
  EXPECT_EQ(cores_in("__global__ void k() { KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY); Mmad(); }"), Cores());
  EXPECT_EQ(cores_in("__global__ void k() { int A1; /* Mmad() */ }"), Cores());
  EXPECT_EQ(cores_in("__global__ void k() { Mmad(); }"), (Cores{true, 0}));
  EXPECT_EQ(cores_in("__global__ void k() { Mmad(); TQue<VECIN> q; }"), (Cores{true, 2}));
  EXPECT_EQ(cores_in("__global__ void k() { REGIST_MATMUL_OBJ(); }"), (Cores{true, 2}));
  EXPECT_EQ(cores_in("#define ASCENDC_CUBE_ONLY\n__global__ void k() { REGIST_MATMUL_OBJ(); }"), (Cores{true, 0}));
}

TEST(Outline, CodeForOtherChipsDoesNotCount) {
  const auto counts = [](std::string_view opening) {
    return cores_in(std::string(opening) + "\nMmad();\n#endif\n__global__ void k() {}").cube;
  };
  EXPECT_TRUE(counts("#if defined(__NPU_ARCH__) && (__NPU_ARCH__ >= 2201)"));
  EXPECT_TRUE(counts("#if USER || __CCE_AICORE__ == 200"));
  EXPECT_TRUE(counts("#if __CCE_AICORE__ - 20 == 200"));
  EXPECT_TRUE(counts("#if 18446744073709551615"));
  EXPECT_TRUE(counts("#ifdef USER\n#else"));
  EXPECT_FALSE(counts("#if USER && __CCE_AICORE__ < 220"));
  EXPECT_FALSE(counts("#if __CCE_AICORE__ != 200\n#elif USER"));
  EXPECT_FALSE(counts("#ifdef __DAV_C310__\n#if 1\n#endif"));
}

TEST(Outline, MacrosOfTheBuildAndOfTheFileDecideConditions) {
  const auto counts = [](std::string_view opening) {
    return outline_of(std::string(opening) + "\nMmad();\n#endif", "k.asc", {{"CASE", "0"}, {"TEXT", "a"}}).uses_cube;
  };
  EXPECT_FALSE(counts("#if CASE == 2"));
  EXPECT_FALSE(counts("#ifndef CASE"));
  EXPECT_FALSE(counts("#ifndef CASE\n#define CASE 2\n#endif\n#if CASE"));
  EXPECT_FALSE(counts("#define MINE 1\n#if MINE > 1 || !defined(TEXT)"));
  EXPECT_TRUE(counts("#if defined CASE && TEXT == 2"));
  EXPECT_TRUE(counts("#define MINE 1 + 1\n#if MINE == 2"));
  EXPECT_TRUE(counts("#if USER\n#undef CASE\n#define CASE 2\n#endif\n#if CASE == 0"));
  EXPECT_TRUE(counts("#if USER\n#define MINE 1\n#else\n#define MINE 2\n#endif\n#if MINE == 1"));
}

TEST(Rewrite, TakesAnyDepthOfBlocks) {
  const std::string source = "void f() " + repeated("{", 300'000) + "__ubuf__ int a[2];";
  EXPECT_TRUE(rewritten(source).ends_with("(&a)[2] = ::jumar::abi::UbArray();"));
}

TEST(Rewrite, RefusesWhatWouldTakeQuadraticTime) {
  for (const std::string_view unit : {"assert(", "__global__ ", "__ubuf__ "}) {
    EXPECT_EQ(refusal_of('\n' + repeated(unit, 20'000)), "k.asc:2 this source file takes too long to read") << unit;
  }
  // Here it is the result that would be so large.
  const std::string primary = "struct S { template <class T = " + std::string(100'000, 'x') + "> void f();";
  EXPECT_EQ(refusal_of(primary + repeated("template <> void f();", 1'000)),
            "k.asc:1 this source file takes too long to read");
}

TEST(Rewrite, RefusesAHugeFile) {
  EXPECT_EQ(refusal_of(std::string(kMaxSourceBytes + 1, ' ')),
            "k.asc:1 this source file has 16,777,217 bytes, and the limit is 16 MiB");
}

TEST(Rewrite, AnySoupOfTokensKeepsItsLines) {
  constexpr std::string_view kPieces[] = {"<<<",
                                          ">>>",
                                          "<",
                                          ">",
                                          "(",
                                          ")",
                                          "[",
                                          "]",
                                          "{",
                                          "}",
                                          ",",
                                          ";",
                                          "::",
                                          "#",
                                          "\n",
                                          "\r\n",
                                          "\\\n",
                                          "\\",
                                          "\"",
                                          "'",
                                          "//",
                                          "/*",
                                          "*/",
                                          "R\"(",
                                          ")\"",
                                          " ",
                                          " k ",
                                          "=",
                                          " aicore ",
                                          " __global__ ",
                                          " __mix__",
                                          "extern \"C\"",
                                          " template ",
                                          "template <>",
                                          "template <class T>",
                                          " class ",
                                          " operator",
                                          "\n#include ",
                                          "\n#if ",
                                          "\n#else",
                                          "\n#endif",
                                          "\n#define ",
                                          " __kfc_workspace__ ",
                                          " KERNEL_TASK_TYPE",
                                          " __ubuf__ ",
                                          "\xB1",
                                          "1"};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 20'000; ++round) {
    std::string source;
    for (int count = random() % 40; count > 0; --count) source += kPieces[random() % std::size(kPieces)];
    const std::vector<std::string> includes(outline_of(source, "k.asc").includes.size(), "1.h");
    ASSERT_EQ(std::ranges::count(rewritten(source, includes), '\n'), std::ranges::count(source, '\n')) << source;
  }
}

}  // namespace
}  // namespace jumar::driver
