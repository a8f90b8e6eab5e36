// What this user's runs have made, as a set of hashes. See docs/formats/receipts.md.
//
// With a receipt and the recording one could confirm a guess of the input. So receipts are kept in
// a private folder, and never beside the outputs, which are made to be handed to strangers.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace faceveil {

// Says that an output came from an input. The three values are hashes.
struct Receipt {
  enum class Kind {
    Whole,    // `output` is of all its bytes
    Lacking,  // likewise; the input was cut short or damaged
    Begun,    // `output` is of a recording's first packet, and so outlasts a cut
  };

  Kind kind;
  std::string_view output, input;
  std::string_view recipe;  // empty for any
};

// Processes and threads may share the folder.
class Receipts {
 public:
  explicit Receipts(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // Makes the folder. Throws Error if receipts cannot be kept there.
  void prepare() const;

  bool has(const Receipt& receipt) const;
  // Returns once it is on the disk. Throws Error.
  void add(const Receipt& receipt) const;

 private:
  std::filesystem::path file_of(const std::string& tag) const { return folder_ / tag.substr(0, 2); }

  std::filesystem::path folder_;
};

}  // namespace faceveil
