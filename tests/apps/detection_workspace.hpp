#pragma once

#include <nlohmann/json.hpp>

#include "faceveil/models.hpp"
#include "tests/apps/workspace.hpp"

namespace faceveil::test {

inline std::filesystem::path yunet() { return data_path("models") / kYuNet.file; }

class Detection : public Workspace {
 protected:
  using Json = nlohmann::json;

  Json json(const std::string& arguments) const {
    const Outcome outcome = faceveil(arguments + " --json");
    if (outcome.status != 0) throw std::runtime_error(outcome.err);
    return Json::parse(outcome.out);
  }

  // Into out.mp4.
  static std::string encrypt(const std::string& arguments) {
    return "encrypt -r k.pub -fo out.mp4 --preset ultrafast " + arguments;
  }

  // How many of `boxes`, which are rows of a regions file, a detector leaves visible.
  std::size_t missed(const std::string& arguments, const std::string& boxes) const {
    json(encrypt(arguments));
    write_file(path("faces.csv"), "frame,x,y,w,h\n" + boxes);
    return json("evaluate out.mp4 --boxes faces.csv")["missed"].size();
  }
};

}  // namespace faceveil::test
