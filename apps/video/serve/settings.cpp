#include "apps/video/serve/settings.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>

#include "faceveil/files.hpp"

namespace faceveil::cli {
namespace {

int line_of(const toml::key& key) { return static_cast<int>(key.source().begin.line); }

std::string plain_key(std::string_view key) {
  std::string plain(key);
  for (char& letter : plain)
    letter =
        letter == '-' ? '_' : static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return plain;
}

std::string scalar_text(const toml::node& node) {
  if (const auto* text = node.as_string()) {
    if (text->get().find('\0') != std::string::npos)
      throw Error("a value cannot have \\u0000 in it");
    return text->get();
  }
  if (const auto* whole = node.as_integer()) return fmt::to_string(whole->get());
  if (const auto* number = node.as_floating_point()) return fmt::to_string(number->get());
  if (const auto* truth = node.as_boolean()) return fmt::to_string(truth->get());
  throw Error("a value is text, a number, true or false, or a list of those");
}

void add_values(std::vector<std::string>& values, const toml::node& node) {
  if (const toml::table* table = node.as_table()) {
    for (const auto& [key, value] : *table)
      values.push_back(fmt::format("{}={}", key.str(), scalar_text(value)));
  } else if (const toml::array* list = node.as_array(); list == nullptr) {
    values.push_back(scalar_text(node));
  } else if (list->is_homogeneous(toml::node_type::integer)) {
    std::string& joined = values.emplace_back();
    for (const toml::node& item : *list) joined += (joined.empty() ? "" : ",") + scalar_text(item);
  } else {
    for (const toml::node& item : *list) add_values(values, item);
  }
}

void add_setting(std::vector<Setting>& settings, const toml::key& key, const toml::node& value,
                 Mistakes& mistakes) {
  Setting setting{plain_key(key.str()), line_of(key), {}, value.is_boolean()};
  if (setting.key == "recipient") setting.key = "recipients";
  mistakes.check(setting.line, [&] {
    if (std::ranges::count(settings, setting.key, &Setting::key) > 0)
      throw Error(setting.key + " is given twice");
    if (value.is_table() && setting.key != "input_option") {
      throw Error(
          fmt::format("unknown table '{}'; a camera begins with [cameras.NAME]", key.str()));
    }
    add_values(setting.values, value);
    settings.insert(std::ranges::upper_bound(settings, setting.line, {}, &Setting::line), setting);
  });
}

}  // namespace

const std::string& Setting::value() const {
  if (values.size() != 1 || values.front().empty()) throw Error(key + " takes one value");
  return values.front();
}

bool Mistakes::check(int line, const std::function<void()>& work) try {
  work();
  return true;
} catch (const Error& error) {
  add(line, error.what());
  return false;
}

SiteTables read_site_tables(const std::filesystem::path& file, Mistakes& mistakes) {
  const std::string text = read_input(file);
  toml::table root;
  try {
    root = toml::parse(text);
  } catch (const toml::parse_error& error) {
    const std::string_view cause = error.description();
    const bool is_encoding =
        cause.find("utf-8") != std::string_view::npos || text.find('\0') != std::string::npos;
    // What the parser saw may be a password.
    mistakes.add(static_cast<int>(error.source().begin.line),
                 is_encoding ? "this is not UTF-8; save the file as that, not as UTF-16 or ANSI"
                             : "this is not TOML, in which text stands in straight quotes: " +
                                   std::string(cause.substr(0, cause.find(", saw"))));
    throw mistakes;
  }

  SiteTables site;
  for (const auto& [key, value] : root) {
    if (plain_key(key.str()) != "cameras") {
      add_setting(site.settings, key, value, mistakes);
      continue;
    }
    constexpr char kForm[] = "a camera begins with [cameras.NAME]";
    if (!value.is_table()) {
      mistakes.add(line_of(key), kForm);
      continue;
    }
    for (const auto& [name, table] : *value.as_table()) {
      if (!table.is_table()) {
        mistakes.add(line_of(name), kForm);
        continue;
      }
      CameraTable camera{std::string(name.str()), line_of(name)};
      for (const auto& [own, given] : *table.as_table())
        add_setting(camera.settings, own, given, mistakes);
      site.cameras.push_back(std::move(camera));
    }
  }
  std::ranges::sort(site.cameras, {}, &CameraTable::line);
  return site;
}

}  // namespace faceveil::cli
