// The keys of a TOML file with their lines, and the mistakes that are found in them.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "faceveil/error.hpp"

namespace faceveil::cli {

struct Setting {
  std::string key;  // in lower case, with _ for -
  int line = 0;
  // As an option would take them: [1, 2] is "1,2", and {a = "b"} is "a=b".
  std::vector<std::string> values;
  bool is_boolean = false;

  // Throws Error unless there is just one.
  const std::string& value() const;
};

struct CameraTable {
  std::string name;
  int line = 0;
  std::vector<Setting> settings;
};

// By line.
struct SiteTables {
  std::vector<Setting> settings;
  std::vector<CameraTable> cameras;
};

class Mistakes : public Error {
 public:
  explicit Mistakes(const std::filesystem::path& file) : Error(file.string() + " has mistakes") {}

  // Line 0 is the file as a whole.
  void add(int line, const std::string& text) { all_->emplace(line, text); }
  // Returns whether it threw no Error. One that it does throw is that line's.
  bool check(int line, const std::function<void()>& work);
  using Lines = std::set<std::pair<int, std::string>>;
  const Lines& all() const { return *all_; }

 private:
  // Shared, so that copying the exception cannot throw.
  std::shared_ptr<Lines> all_ = std::make_shared<Lines>();
};

// Throws `mistakes` if the file is no TOML, and otherwise only adds to them.
SiteTables read_site_tables(const std::filesystem::path& file, Mistakes& mistakes);

}  // namespace faceveil::cli
