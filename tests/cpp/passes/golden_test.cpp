// Each file tests/passes/<pass>/*.jir is one test of that pass. docs/extending.md describes the files.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "ir/text.h"
#include "passes/pipeline.h"
#include "support/text.h"

namespace jumar::passes {
namespace {

namespace fs = std::filesystem;
using Lines = std::vector<std::string_view>;

Lines lines_of(std::string_view text) {
  Lines lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(text.size(), lines.back().size() + 1));
  }
  return lines;
}

std::string marked(char marker, std::string_view line) {
  return marker == ' ' && line.empty() ? "\n" : cat(marker, line.empty() ? "" : " ", line, '\n');
}

/// Both texts in one, sharing a longest common subsequence of their lines.
std::string diff(std::string_view before_text, std::string_view after_text) {
  const Lines before = lines_of(before_text);
  const Lines after = lines_of(after_text);
  std::vector common(before.size() + 1, std::vector<int>(after.size() + 1));  // in the lines from i and j on
  for (size_t i = before.size(); i-- > 0;) {
    for (size_t j = after.size(); j-- > 0;) {
      common[i][j] = before[i] == after[j] ? common[i + 1][j + 1] + 1 : std::max(common[i + 1][j], common[i][j + 1]);
    }
  }
  std::string out;
  for (size_t i = 0, j = 0; i < before.size() || j < after.size();) {
    if (i < before.size() && j < after.size() && before[i] == after[j]) {
      out += marked(' ', before[i++]);
      ++j;
    } else if (j == after.size() || (i < before.size() && common[i + 1][j] >= common[i][j + 1])) {
      out += marked('-', before[i++]);
    } else {
      out += marked('+', after[j++]);
    }
  }
  return out;
}

/// The version line says nothing about a pass.
std::string text_of(const ir::Kernel& kernel) {
  const std::string text = ir::print(kernel);
  return text.substr(text.find('\n') + 1);
}

struct GoldenFile {
  std::string preamble;  ///< The leading comments, as written.
  std::string error;     ///< The code that is expected, if any.
  std::string input;     ///< With the lines and columns of the file.
  std::string output;

  explicit GoldenFile(std::string_view text) {
    constexpr std::string_view kError = "// error: ";
    for (const std::string_view line : lines_of(text)) {
      const char marker = line.starts_with('+') || line.starts_with('-') ? line[0] : ' ';
      const std::string_view content = line.substr(std::min(line.size(), line.find_first_not_of(' ')));
      input += marker == '+' ? "\n" : marker == '-' ? cat(' ', line.substr(1), '\n') : cat(line, '\n');
      if (content.starts_with(kError))
        error = content.substr(kError.size(), content.find(' ', kError.size()) - kError.size());
      if (output.empty() && (content.empty() || content.starts_with("//"))) {
        preamble += cat(line, '\n');
      } else if (marker != '-' && !content.starts_with("//") && !content.starts_with("jumar-ir")) {
        const size_t margin = marker == '+' ? line.size() : line.size() - content.size();
        output += cat(line.substr(std::min<size_t>(2, margin)), '\n');
      }
    }
  }
};

/// Found from the test program's own place, so that no object file holds a checkout's path.
fs::path golden_folder() {
  std::error_code ignored;
  for (const fs::path& start : {fs::read_symlink("/proc/self/exe", ignored), fs::current_path()}) {
    for (fs::path folder = start; folder.has_relative_path(); folder = folder.parent_path()) {
      if (fs::exists(folder / "tests/cpp/passes", ignored)) return folder / "tests/passes";
    }
  }
  return {};
}

std::vector<std::string> golden_files() {
  std::vector<std::string> files;
  std::error_code ignored;
  const fs::path folder = golden_folder();
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder, ignored)) {
    if (entry.path().extension() == ".jir") files.push_back(entry.path().lexically_relative(folder));
  }
  std::sort(files.begin(), files.end());
  return files;
}

class Golden : public testing::TestWithParam<std::string> {};

TEST_P(Golden, PassGivesTheExpectedText) {
  const fs::path path = golden_folder() / GetParam();
  const std::string name = path.parent_path().filename();
  const auto pass = std::find_if(pipeline().begin(), pipeline().end(), [&](const Pass& it) { return it.name == name; });
  ASSERT_TRUE(pass != pipeline().end()) << "no pass is named " << name;
  std::ifstream stream(path);
  const GoldenFile file(std::string(std::istreambuf_iterator<char>(stream), {}));

  std::string before;
  std::string after;
  try {
    const ir::Kernel kernel = ir::parse(file.input, path.string());
    before = text_of(kernel);
    after = text_of(run_passes(kernel, {&*pass, 1}, {}).kernel);
  } catch (const DiagnosticError& error) {
    const bool parsed = !before.empty();
    EXPECT_TRUE(parsed && name_of(error.diagnostic().code) == file.error) << render(error.diagnostic());
    return;
  }
  ASSERT_TRUE(file.error.empty()) << "expected the error `" << file.error << "`, but got:\n" << diff(before, after);

  const char* update = std::getenv("JUMAR_UPDATE_GOLDEN");
  if (update != nullptr && std::string_view(update) == "1") {
    ASSERT_TRUE(std::ofstream(path) << file.preamble << diff(before, after) << std::flush) << "cannot write " << path;
  } else {
    EXPECT_TRUE(after == file.output) << path << " expects (-), and the pass gives (+):\n"
                                      << diff(file.output, after) << "JUMAR_UPDATE_GOLDEN=1 rewrites the file.";
  }
}

std::string test_name(const testing::TestParamInfo<std::string>& info) {
  std::string name = fs::path(info.param).replace_extension();
  std::replace_if(name.begin(), name.end(), [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name;
}

INSTANTIATE_TEST_SUITE_P(Passes, Golden, testing::ValuesIn(golden_files()), test_name);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Golden);

TEST(GoldenFile, TheFolderIsFound) { EXPECT_FALSE(golden_folder().empty()) << "run the tests from within a checkout"; }

TEST(GoldenFile, ADiffReadsBackAsItsTwoSides) {
  const std::string text = diff("a\n  b\nc\n", "a\n\n  x\nc\n");
  EXPECT_EQ(text, "  a\n-   b\n+\n+   x\n  c\n");
  const GoldenFile file("// why\n// error: capacity\n" + text);
  EXPECT_EQ(file.preamble, "// why\n// error: capacity\n");
  EXPECT_EQ(file.error, "capacity");
  EXPECT_EQ(file.input, "// why\n// error: capacity\n  a\n    b\n\n\n  c\n");
  EXPECT_EQ(file.output, "a\n\n  x\nc\n");
}

}  // namespace
}  // namespace jumar::passes
