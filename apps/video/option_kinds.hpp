// Kinds of option that several commands have.
#pragma once

#include <CLI/CLI.hpp>
#include <filesystem>
#include <map>
#include <optional>

namespace faceveil::cli {

template <class T, class Target>
void add_choice(CLI::App& command, const std::string& flag, Target& target,
                const std::map<std::string, T>& choices, const std::string& description) {
  command
      .add_option_function<std::string>(
          flag, [&target, choices](const std::string& text) { target = choices.at(text); },
          description)
      ->check(CLI::IsMember(choices))
      ->type_name("NAME");
}

template <class T, class Given = T>
CLI::Option* add_optional(CLI::App& command, const std::string& flag, std::optional<T>& target,
                          const std::string& type, const std::string& description) {
  return command
      .add_option_function<Given>(
          flag, [&target](const Given& value) { target = value; }, description)
      ->type_name(type);
}

inline CLI::Option* add_file(CLI::App& command, const std::string& flag,
                             std::optional<std::filesystem::path>& target,
                             const std::string& description) {
  return add_optional<std::filesystem::path, std::string>(command, flag, target, "FILE",
                                                          description);
}

}  // namespace faceveil::cli
