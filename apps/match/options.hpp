// Kinds of option that the gallery's commands and the servers' have in common.
#pragma once

#include <CLI/CLI.hpp>
#include <cmath>

#include "apps/common/options.hpp"
#include "apps/match/request.hpp"
#include "apps/match/service_api.hpp"
#include "faceveil/templates.hpp"

namespace faceveil::match {

using cli::add_named;
using cli::add_text;
using cli::add_whole;
using cli::number;
using cli::whole_number;

inline constexpr int kLowestThreshold = -static_cast<int>(kMaxTernaryDim);

inline CLI::Option* add_rate(CLI::App& command, const std::string& flag,
                             std::optional<double>& target, const std::string& description) {
  const auto parse = [flag, &target](const std::string& text) {
    const bool per_cent = text.ends_with('%');
    const double rate =
        number<double>(flag, text.substr(0, text.size() - per_cent)) / (per_cent ? 100 : 1);
    if (std::isnan(rate) || rate <= 0 || rate > 0.5) {
      throw CLI::ValidationError(flag, "it must be above 0 and at most 0.5, such as 0.001 or 0.1%");
    }
    target = rate;
  };
  return command.add_option_function<std::string>(flag, parse, description)->type_name("RATE");
}

inline void add_gallery_file(CLI::App& command, Request& request) {
  add_text(command, "GALLERY", request.gallery, "FILE", "The gallery")
      ->required()
      ->check([](const std::string& text) {
        return is_address(text) ? "this command needs a file, not a server's address" : "";
      });
}

inline void add_ids(CLI::App& command, Request& request) {
  CLI::Option* file = add_text(command, "--ids", request.ids_file, "FILE",
                               "One id a line (default for photos: their subfolders or names)");
  add_text(command, "--id", request.id, "ID", "One id for all the rows")->excludes(file);
}

inline CLI::Option* add_identity(CLI::App& command, Request& request,
                                 const std::string& description) {
  CLI::Option* key = add_text(command, "-i,--identity", request.identity, "NAME.key", description);
  add_text(command, "--passphrase-file", request.passphrase_file, "FILE",
           "Read a locked key's passphrase from here, and not from the terminal")
      ->needs(key);
  return key;
}

inline CLI::Option* add_threshold(CLI::App& command, Request& request,
                                  const std::string& description) {
  return add_whole(command, "--threshold", request.thresholds.threshold, kLowestThreshold,
                   kMaxTemplateBits, description);
}

inline void add_verify_rule(CLI::App& command, Request& request) {
  CLI::Option* rate = add_rate(command, "--fmr", request.thresholds.fmr,
                               "The share of strangers that verify may accept (default: 0.0001)");
  add_threshold(command, request, "Or verify's largest distance; for idface, its lowest score")
      ->excludes(rate);
}

inline void add_identify_rule(CLI::App& command, Request& request) {
  CLI::Option* rate = add_rate(command, "--fpir", request.thresholds.fpir,
                               "The share of strangers that identify may name (default: 0.01)");
  add_whole(command, "--identify-threshold", request.thresholds.identify_threshold,
            kLowestThreshold, kMaxTemplateBits,
            "Or identify's largest distance; for idface, its lowest score")
      ->excludes(rate);
}

}  // namespace faceveil::match
