#include "apps/common/arguments.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <map>
#include <string>
#include <string_view>

#include "apps/common/completion.hpp"
#include "apps/common/console.hpp"
#include "apps/common/manual.hpp"
#include "faceveil/error.hpp"

namespace faceveil::cli {

EngineOptions CommonOptions::engine() const {
  if (!devices.empty() && backend != Backend::Auto && backend != Backend::Cuda) {
    throw UsageError(
        fmt::format("{} picks a GPU, which --backend {} does not use", gpu_flag, name(backend)));
  }
  EngineOptions options{.backend = backend, .threads = threads, .devices = devices};
  if (!quiet) options.warn = [](const std::string& text) { print_note(text); };
  return options;
}

void add_common_options(CLI::App& app, CommonOptions& options, const char* gpu_flag) {
  std::map<std::string, Backend> backends;
  for (Backend backend : {Backend::Auto, Backend::Cuda, Backend::Simd, Backend::Reference}) {
    backends.emplace(name(backend), backend);
  }
  app.fallthrough();
  app.add_option_function<std::string>(
         "--backend",
         [&options, backends](const std::string& text) { options.backend = backends.at(text); },
         "Where the arithmetic runs (default: auto)")
      ->check(CLI::IsMember(backends))
      ->type_name("NAME");
  options.gpu_flag = gpu_flag;
  app.add_option(gpu_flag, options.devices, "Use this GPU; repeat for several (default: all)")
      ->allow_extra_args(false)
      ->check(CLI::Range(0, 1023).description(""))
      ->type_name("N");
  app.add_option("--threads", options.threads, "CPU threads (default: all)")
      ->check(CLI::Range(1, 1024).description(""))
      ->type_name("N");
  app.add_flag("-q,--quiet", options.quiet, "Print no progress, notes or summary");
  app.add_flag("--json", options.json, "Print the result as JSON");
  app.set_version_flag("--version", app.get_name() + " " FACEVEIL_VERSION);
}

namespace {

// Each ends the parse as --version does, with its text in place of the version.
void add_descriptions(CLI::App& app) {
  const std::map<std::string, std::string (*)(const Outline&)> shells = {
      {"bash", bash_completion}, {"fish", fish_completion}, {"zsh", zsh_completion}};
  app.add_flag_callback(
      "--manual",
      [&app] { throw CLI::CallForVersion(manual_page(outline(app), FACEVEIL_VERSION), 0); },
      "Print the manual page, for 'man -l -'");
  app.add_option_function<std::string>(
         "--completion",
         [&app, shells](const std::string& shell) {
           throw CLI::CallForVersion(shells.at(shell)(outline(app)), 0);
         },
         "Print a shell's completion script")
      ->check(CLI::IsMember(shells))
      ->type_name("SHELL");
}

void spell_settings(const CLI::App& app) {
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& flag : option->get_lnames()) {
      std::string setting = flag;
      std::ranges::replace(setting, '-', '_');
      spell_setting(std::move(setting), "--" + flag);
    }
  }
  for (const CLI::App* command : app.get_subcommands({})) spell_settings(*command);
}

}  // namespace

bool parse_arguments(CLI::App& app, int argc, const char* const* argv) {
  add_descriptions(app);
  spell_setting("overwrite", "--force");
  spell_setting("output", "-o");
  spell_setting("key", "-i NAME.key");
  spell_settings(app);
  // CLI11 would take it for the end of the command, and drop it in silence.
  for (int index = 1; index < argc && std::string_view(argv[index]) != "--"; ++index) {
    if (std::string_view(argv[index]) == "++")
      throw UsageError("write '++' after '--', or as --option=++");
  }
  try {
    app.parse(argc, argv);
    return true;
  } catch (const CLI::Success& request) {
    app.exit(request);
    return false;
  } catch (const CLI::ParseError& error) {
    std::string command = app.get_name();
    for (const CLI::App* chosen : app.get_subcommands()) command += " " + chosen->get_name();
    throw UsageError(fmt::format("{}; see '{} --help'", error.what(), command));
  }
}

}  // namespace faceveil::cli
