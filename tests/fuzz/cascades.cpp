// Fuzzes the reader of OpenCV's cascade files.
#include "pipeline/detect/cascade_file.hpp"
#include "tests/fuzz/as_file.hpp"
#include "tests/haar/small_cascade.hpp"

namespace faceveil::fuzz {

std::vector<Input> seeds() { return {{test::kSmallCascade.begin(), test::kSmallCascade.end()}}; }

bool run(std::span<const std::uint8_t> input) {
  return accepts_file("cascade.xml", input, [](const std::filesystem::path& path) {
    const host::haar::Cascade cascade = read_cascade(path);
    try {
      host::haar::validate(cascade);
    } catch (const Error&) {
      require(false, "a cascade that was read is fit for the kernels");
    }
  });
}

}  // namespace faceveil::fuzz
