// A fixture for tests of the files that users supply.
#pragma once

#include "tests/support/files.hpp"

namespace faceveil::test {

class SavedFiles : public testing::Test {
 protected:
  std::filesystem::path saved(const std::string& name, std::string_view contents) const {
    write_file(folder_ / name, contents);
    return folder_ / name;
  }

  TempDir folder_;
};

}  // namespace faceveil::test
