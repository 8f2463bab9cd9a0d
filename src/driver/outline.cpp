#include "driver/outline.h"

#include <algorithm>

namespace jumar::driver {
namespace {

constexpr Cores kVector{false, 1};
constexpr Cores kCube{true, 0};
constexpr Cores kMixed{true, 2};

constexpr std::string_view kCubeCalls[] = {"Mmad",       "MmadWithSparse",
                                           "LoadData",   "LoadDataWithTranspose",
                                           "Fixpipe",    "Gemm",
                                           "Conv2D",     "mad",
                                           "asc_mmad",   "A1",
                                           "MatmulImpl", "load_cbuf_to_ca",
                                           "CO1"};
constexpr std::string_view kVectorCalls[] = {"VECIN", "VECOUT", "VECCALC", "ASCEND_IS_AIV", "AIV", "__ubuf__"};
constexpr std::string_view kAttributesWithArguments[] = {"__mix__", "__schedmode__", "__attribute__",
                                                         "__launch_bounds__"};

bool among(std::span<const std::string_view> words, const Token& token) {
  return token.is_word() && std::find(words.begin(), words.end(), token.text) != words.end();
}

std::optional<Cores> cores_named(std::string_view type) {
  if (type == "KERNEL_TYPE_AIV_ONLY" || type == "KERNEL_TYPE_MIX_AIV_1_0") return kVector;
  if (type == "KERNEL_TYPE_AIC_ONLY" || type == "KERNEL_TYPE_MIX_AIC_1_0") return kCube;
  if (type == "KERNEL_TYPE_MIX_AIC_1_1") return Cores{true, 1};
  if (type == "KERNEL_TYPE_MIX_AIC_1_2") return kMixed;
  return std::nullopt;
}

std::vector<Range> arguments_after(const Tokens& tokens, int callee) {
  const int open = tokens.after(callee);
  const std::optional<int> close = tokens[open] == "(" ? tokens.partner(open) : std::nullopt;
  return close ? tokens.items(open, *close) : std::vector<Range>();
}

/// The last argument of a KERNEL_TASK_TYPE or KERNEL_TASK_TYPE_DEFAULT.
std::optional<Cores> task_type_at(const Tokens& tokens, int macro) {
  const std::vector<Range> arguments = arguments_after(tokens, macro);
  return arguments.empty() ? std::nullopt : cores_named(tokens[arguments.back().end - 1].text);
}

std::optional<Cores> attribute_at(const Tokens& tokens, int at) {
  if (tokens[at] == "__vector__") return kVector;
  if (tokens[at] == "__cube__") return kCube;
  if (tokens[at] != "__mix__") return std::nullopt;
  const std::vector<Range> counts = arguments_after(tokens, at);
  if (counts.size() != 2) return kMixed;
  if (tokens.spell(counts[0]) == "0") return kVector;
  const std::string vectors = tokens.spell(counts[1]);
  return Cores{true, vectors == "0" ? 0 : vectors == "1" ? 1 : 2};
}

KernelDeclaration declaration_of(const Tokens& tokens, const std::vector<bool>& live, const KernelSyntax& syntax) {
  KernelDeclaration kernel{.name = std::string(tokens[syntax.name].text),
                           .loc = tokens.loc(syntax.name),
                           .is_template = tokens[tokens.before(syntax.begin)] == ">"};
  for (const Range parameter : tokens.items(syntax.open, syntax.close)) {
    if (tokens.spell(parameter) != "void") kernel.parameters.emplace_back(parameter_name(tokens, parameter));
  }
  for (int at = syntax.begin; at < syntax.name && !kernel.declared; ++at) kernel.declared = attribute_at(tokens, at);

  const int end = tokens.partner(*syntax.body).value_or(tokens.size());
  for (int at = *syntax.body; at < end; ++at) {
    if (!live[at]) continue;
    if (tokens[at] == "KERNEL_TASK_TYPE_DEFAULT" && !kernel.declared) kernel.declared = task_type_at(tokens, at);
    if (tokens[at] != "KERNEL_TASK_TYPE") continue;
    if (const std::optional<Cores> cores = task_type_at(tokens, at)) {
      kernel.cores_by_key[tokens.spell(arguments_after(tokens, at).front())] = *cores;
    }
  }
  return kernel;
}

}  // namespace

std::optional<KernelSyntax> kernel_at(const Tokens& tokens, int global) {
  if (tokens[global] != "__global__" || tokens.directive_at(global - 2) == "define") return std::nullopt;
  int begin = global;
  for (int at = tokens.before(global); tokens.directive_at(at - 2).empty(); at = tokens.before(at)) {
    if (tokens[at] == ")") {
      at = tokens.before(tokens.partner(at).value_or(-1));
      if (!among(kAttributesWithArguments, tokens[at])) break;
    } else if (!tokens[at].is_word() && tokens[at].kind != TokenKind::Literal) {
      break;
    }
    begin = at;
  }

  int name = global;
  for (int at = tokens.after(global); at < tokens.size(); at = tokens.after(at)) {
    if (tokens[at].is_word()) {
      name = at;
    } else if (tokens[at] != "::" && tokens[at] != "#") {
      const std::optional<int> close = tokens.partner(at);
      if (!close || *close < at || tokens[at] == "{") break;
      if (tokens[at] == "(" && !among(kAttributesWithArguments, tokens[name])) {
        const int next = tokens.after(*close);
        return KernelSyntax{begin, name, at, *close, tokens[next] == "{" ? std::optional(next) : std::nullopt};
      }
      at = *close;
    }
  }
  return std::nullopt;
}

std::string_view parameter_name(const Tokens& tokens, Range parameter) {
  int last = parameter.begin;
  for (int at = last; at < parameter.end && tokens[at] != "=" && tokens[at] != "["; at = tokens.after(at)) last = at;
  return last > parameter.begin && tokens[last].is_word() ? tokens[last].text : std::string_view();
}

Outline outline_of(std::string_view source, std::string_view path, const Macros& macros) {
  const Tokens tokens(source, path);
  const std::vector<bool> live = live_tokens(tokens, macros);
  Outline outline;
  for (int at = 0; at < tokens.size(); ++at) {
    const Token token = tokens[at];
    if (token.kind == TokenKind::HeaderName) {
      const std::string_view name = token.text.substr(1);
      outline.includes.push_back({std::string(name.substr(0, name.size() - 1)), token.text[0] == '<', live[at]});
    }
    if (!live[at] || !token.is_word()) continue;
    if (const std::optional<KernelSyntax> kernel = kernel_at(tokens, at); kernel && kernel->body) {
      outline.kernels.push_back(declaration_of(tokens, live, *kernel));
    }
    if (token == "KERNEL_TASK_TYPE_DEFAULT" && !outline.task_type) outline.task_type = task_type_at(tokens, at);
    // The positions A1 and CO1 are also names that anyone might give to a variable.
    outline.uses_cube |= among(kCubeCalls, token) && (token.text.back() != '1' || tokens[at - 1] == "::");
    outline.uses_vector |= among(kVectorCalls, token);
    if (tokens[at + 1] == ">" && tokens[at + 2] == "(") {
      outline.specialised_for_cube |= token == "AIC";
      outline.specialised_for_vector |= token == "AIV";
    }
    outline.uses_matmul |= token == "REGIST_MATMUL_OBJ";
    outline.matmul_is_cube_only |= token == "ASCENDC_CUBE_ONLY" && tokens[at - 1] == "define";
  }
  return outline;
}

Cores infer_cores(std::span<const Outline> files) {
  const auto any = [&](bool Outline::* fact) {
    return std::any_of(files.begin(), files.end(), [&](const Outline& file) { return file.*fact; });
  };
  if (any(&Outline::uses_matmul) && !any(&Outline::matmul_is_cube_only)) return kMixed;
  if (!any(&Outline::uses_cube) && !any(&Outline::uses_matmul)) return kVector;
  // A template library names every memory, but has `operator()<AIV>` only where the vector cores have work.
  if (any(&Outline::specialised_for_cube) && !any(&Outline::specialised_for_vector)) return kCube;
  return any(&Outline::uses_vector) ? kMixed : kCube;
}

std::vector<KernelDeclaration> kernels_of(std::span<const Outline> files) {
  std::vector<KernelDeclaration> kernels;
  std::optional<Cores> task_type;
  for (const Outline& file : files) {
    kernels.insert(kernels.end(), file.kernels.begin(), file.kernels.end());
    if (!task_type) task_type = file.task_type;
  }
  // A lone kernel may leave its KERNEL_TASK_TYPE_DEFAULT to a macro or a function that it calls.
  const Cores otherwise = task_type && kernels.size() == 1 ? *task_type : infer_cores(files);
  for (KernelDeclaration& kernel : kernels) kernel.cores = kernel.declared.value_or(otherwise);
  return kernels;
}

}  // namespace jumar::driver
