// A workspace with the signing pair cam.key and cam.pub.
#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "faceveil/signing.hpp"
#include "tests/apps/workspace.hpp"

namespace faceveil::test {

class SignedWorkspace : public Workspace {
 protected:
  SignedWorkspace() { SigningKey::generate().save(path("cam.key"), path("cam.pub")); }

  // Conceals one zone, for m.key.
  Outcome sign(const std::string& arguments) const {
    return faceveil("encrypt -r m.pub --sign cam.key --detector none --conceal 8,8,16,16 " +
                    arguments);
  }
  Outcome check(const std::string& arguments) const {
    return faceveil("verify --signer cam.pub " + arguments);
  }
  // "FIRST-LAST" of the authentic frames. Throws unless the exit code is that.
  std::string authentic(const std::string& arguments, int status = 0) const {
    const Outcome outcome = check("--json " + arguments);
    if (outcome.status != status)
      throw std::runtime_error(arguments + ": " + testing::PrintToString(outcome));
    const nlohmann::json found = nlohmann::json::parse(outcome.out).at("authentic");
    return fmt::format("{}-{}", found.value("first_frame", -1), found.value("last_frame", -1));
  }
};

}  // namespace faceveil::test
