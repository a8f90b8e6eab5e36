#include "apps/common/progress.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "apps/common/console.hpp"

namespace faceveil::cli {
namespace {

constexpr std::size_t kBarCells = 20;
constexpr std::chrono::milliseconds kRedrawInterval{100};

std::size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

ProgressBar::ProgressBar(std::string_view label, std::string unit, bool quiet)
    : label_(printable(label)),
      unit_(std::move(unit)),
      visible_(!quiet && isatty(STDERR_FILENO) == 1) {}

ProgressBar::~ProgressBar() {
  if (visible_) print_status("");
}

void ProgressBar::update(std::uint64_t done, std::uint64_t total) {
  const Clock::time_point now = Clock::now();
  if (!visible_ || now - drawn_ < kRedrawInterval) return;
  drawn_ = now;

  const double rate = done / std::chrono::duration<double>(now - start_).count();
  std::string line;
  if (total == 0 || done == 0) {
    line = fmt::format("{} {} {}, {:.0f}/s", label_, done, unit_, rate);
  } else {
    total = std::max(total, done);
    const auto seconds_left = static_cast<std::uint64_t>((total - done) / rate);
    line = fmt::format("{} [{:<{}}] {}/{} {}, {:.0f}/s, {}:{:02} left", label_,
                       std::string(kBarCells * done / total, '#'), kBarCells, done, total, unit_,
                       rate, seconds_left / 60, seconds_left % 60);
  }
  // A wrapped line could not be erased. The cut must not fall inside a character.
  std::size_t end = std::min(line.size(), terminal_columns() - 1);
  while ((static_cast<unsigned char>(line[end]) & 0xC0) == 0x80) --end;
  print_status(line.substr(0, end));
}

}  // namespace faceveil::cli
