// Cells are secret, and only their sums steer anything.
#include "host/puf/chip.hpp"

#include <fmt/format.h>

#include <cmath>

#include "faceveil/error.hpp"
#include "host/puf/inputs.hpp"
#include "host/puf/sampler.hpp"

namespace faceveil {
namespace {

using host::Bytes;
using host::puf::bit_of;
using host::puf::ByteString;
using host::puf::is_below;
using host::puf::Readout;

// Bias drifts along a chip, so the pool is balanced in each stretch of this many cells.
constexpr std::size_t kStretch = 8 * 256;
// Where the rarer value has a smaller share than one in this many, its cells are only weak ones.
constexpr std::size_t kMostLopsided = 16;
constexpr std::size_t kFewestNoisyBytes = 5;  // more than a counter has

// The sum of term(cell) over every `step`th cell from `first` to before `end`.
template <class Term>
std::size_t public_sum(std::size_t first, std::size_t end, std::size_t step, const Term& term) {
  std::size_t sum = 0;
  for (std::size_t cell = first; cell < end; cell += step) sum += term(cell);
  kernels::declassify(&sum, sizeof sum);  // a count over the whole chip, such as the report gives
  return sum;
}

template <class Term>
double public_share(std::size_t cells, const Term& term) {
  return static_cast<double>(public_sum(0, cells, 1, term)) / static_cast<double>(cells);
}

double distance(Bytes x, Bytes y) {
  std::size_t unequal = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    for (int bit = 0; bit < 8; ++bit) unequal += (x[i] ^ y[i]) >> bit & 1;
  }
  kernels::declassify(&unequal, sizeof unequal);  // a count over the whole chip
  return static_cast<double>(unequal) / static_cast<double>(8 * x.size());
}

// Real ones differ in some per cent of their cells. A copy with a counter in it does not.
void require_separate_power_ups(std::span<const Readout> readouts) {
  for (std::size_t i = 1; i < readouts.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      const Bytes x = readouts[j].bytes, y = readouts[i].bytes;
      if (j + 1 == i ? distance(x, y) >= 0.001 : !host::same(x, y)) continue;
      throw Error(
          fmt::format("{} and {} are the same to the last bit, or nearly, which two power-ups "
                      "never are; switch the "
                      "memory off between readouts, and read it before anything writes to it",
                      readouts[j].name, readouts[i].name));
    }
  }
}

// A poor power-up of the same chip comes half-way to the distance of an unrelated one.
void require_one_chip(std::span<const Readout> readouts, Bytes image, std::string_view whose) {
  const auto share_of_ones = [](Bytes bytes) {
    return public_share(8 * bytes.size(), [&](std::size_t cell) { return bit_of(bytes, cell); });
  };
  const double usual = share_of_ones(image);
  for (const Readout& readout : readouts) {
    const double ones = share_of_ones(readout.bytes), apart = distance(readout.bytes, image);
    if (apart <= 0.75 * (ones * (1 - usual) + usual * (1 - ones))) continue;
    throw Error(fmt::format(
        "{} differs from {} in {:.0f}% of its cells, as another chip's would; leave it out",
        readout.name, whose, 100 * apart));
  }
}

// Memory that was written to, or that powers up in stripes, lets one cell tell another.
void require_no_pattern(Bytes pool, Bytes image, const std::string& name) {
  constexpr std::size_t kFewestPairs = 200;  // chance is then 5.6 deviations from the limit
  const std::size_t cells = 8 * pool.size();
  for (std::size_t gap = 1; gap < cells; gap = gap < 8 ? gap + 1 : 2 * gap) {
    const auto both = [&](std::size_t cell) {
      return bit_of(pool, cell) & bit_of(pool, cell + gap);
    };
    const std::size_t pairs = public_sum(0, cells - gap, 1, both);
    const std::size_t unequal = public_sum(0, cells - gap, 1, [&](std::size_t cell) {
      return both(cell) & (bit_of(image, cell) ^ bit_of(image, cell + gap));
    });
    const std::size_t guessed = std::max(unequal, pairs - unequal);
    if (pairs < kFewestPairs || 10 * guessed <= 7 * pairs) continue;
    throw Error(fmt::format(
        "{}: a cell tells the one {} bits after it {}% of the time, so keys could be guessed; read "
        "the memory before anything writes to it, or read another part",
        name, gap, 100 * guessed / pairs));
  }
}

// A cell that differs in one readout alone would have been a wrong one, had that readout come after
// the enrolment. The median keeps a poor power-up from spoiling the estimate.
double expected_errors(std::span<const Readout> readouts, Bytes ones, const Chip::Impl& chip) {
  std::vector<double> estimates;
  for (const Readout& readout : readouts) {
    double& estimate = estimates.emplace_back();
    for (const std::uint32_t value : {0, 1}) {
      const std::uint32_t all_but_one = value == 0 ? 1 : readouts.size() - 1;
      double stable = 0, flipped = 0;
      for (std::size_t bit = 0; bit < 8; ++bit) {
        const ChipReport::Position& position = chip.report.positions[bit];
        if (position.usable == 0) continue;
        stable += value == 0 ? position.stable - position.stable_ones : position.stable_ones;
        flipped += public_sum(bit, ones.size(), 8, [&](std::size_t cell) {
          return is_below(ones[cell] ^ all_but_one, 1) & (bit_of(readout.bytes, cell) ^ value);
        });
      }
      estimate += kernels::seed_search::kSeedCells / 2.0 * flipped / (stable + flipped);
    }
  }
  const auto middle = estimates.begin() + std::ssize(estimates) / 2;
  std::ranges::nth_element(estimates, middle);
  return *middle;
}

void find_stable_cells(Bytes ones, Chip::Impl& chip) {
  const auto always = [&](std::size_t cell) {
    return is_below(chip.report.readouts - 1, ones[cell]);
  };
  const auto stable = [&](std::size_t cell) { return always(cell) | is_below(ones[cell], 1); };
  chip.stable.resize(chip.image.size());
  for (std::size_t bit = 0; bit < 8; ++bit) {
    ChipReport::Position& position = chip.report.positions[bit];
    position.stable = public_sum(bit, ones.size(), 8, stable);
    position.stable_ones = public_sum(bit, ones.size(), 8, always);
    const std::size_t rarer =
        std::min(position.stable_ones, position.stable - position.stable_ones);
    if (kMostLopsided * rarer < position.stable) continue;
    for (std::size_t cell = bit; cell < ones.size(); cell += 8) {
      chip.stable[cell / 8] |= stable(cell) << bit;
    }
  }
  // A stretch with next to no noise was written to, and what it holds may be no secret.
  for (std::size_t start = 0; start < ones.size(); start += kStretch) {
    const std::size_t end = std::min(start + kStretch, ones.size());
    const std::size_t noisy_bytes = public_sum(start, end, 8, [&](std::size_t cell) {
      std::uint32_t steady = 1;
      for (std::size_t bit = 0; bit < 8; ++bit) steady &= stable(cell + bit);
      return steady ^ 1;
    });
    if (noisy_bytes < kFewestNoisyBytes) std::fill_n(&chip.stable[start / 8], (end - start) / 8, 0);
  }
}

}  // namespace

ChipReport::Position ChipReport::total() const {
  Position sum;
  for (const Position& position : positions) {
    sum.stable += position.stable;
    sum.stable_ones += position.stable_ones;
    sum.usable += position.usable;
  }
  return sum;
}

// By Poisson's law.
double ChipReport::share_within(int errors) const {
  double share = 0, term = std::exp(-expected_errors);
  for (int count = 0; count <= errors; term *= expected_errors / ++count) share += term;
  return share;
}

ByteString Chip::Impl::pool(const host::SecretDigest& key, Bytes earlier) const {
  const auto random = host::puf::random_words(key, report.cells);
  ByteString chosen(image.size());
  for (std::size_t start = 0; start < report.cells; start += kStretch) {
    const std::size_t end = std::min(start + kStretch, report.cells);
    for (std::size_t bit = 0; bit < 8; ++bit) {
      const auto holds = [&](std::size_t cell, std::uint32_t value) {
        const std::uint32_t allowed = cell / 8 < earlier.size() ? bit_of(earlier, cell) : 1;
        return allowed & bit_of(stable, cell) & (bit_of(image, cell) ^ value ^ 1);
      };
      host::puf::Sampler zeros{}, ones{};
      for (std::size_t cell = start + bit; cell < end; cell += 8) {
        zeros.left += holds(cell, 0);
        ones.left += holds(cell, 1);
      }
      zeros.wanted = ones.wanted =
          ones.left + ((zeros.left - ones.left) & -is_below(zeros.left, ones.left));
      for (std::size_t cell = start + bit; cell < end; cell += 8) {
        chosen[cell / 8] |=
            (zeros.take(holds(cell, 0), random[cell]) | ones.take(holds(cell, 1), random[cell]))
            << bit;
      }
    }
  }
  kernels::declassify(chosen.data(), chosen.size());  // either value is as likely in any cell of it
  return chosen;
}

bool Chip::Impl::matches(Bytes pool, Bytes enrolled_image) const {
  const std::size_t cells = 8 * std::min(pool.size(), image.size());
  const auto used = [&](std::size_t cell) { return bit_of(pool, cell); };
  const std::size_t compared = public_sum(0, cells, 1, used);
  const std::size_t unequal = public_sum(0, cells, 1, [&](std::size_t cell) {
    return used(cell) & (bit_of(image, cell) ^ bit_of(enrolled_image, cell));
  });
  return compared >= kernels::seed_search::kSeedCells && 4 * unequal < compared;
}

Chip::Chip(std::span<const std::filesystem::path> paths) : impl_(std::make_unique<Impl>()) {
  const std::vector<Readout> readouts = host::puf::read_readouts(paths);
  if (readouts.size() < kFewestReadouts) {
    throw Error(fmt::format(
        "too few readouts to tell which cells are stable: give at least {}, and better 20",
        kFewestReadouts));
  }
  require_separate_power_ups(readouts);
  const std::string name = readouts.front().name + " and the other readouts";
  const host::puf::SecretString ones = host::puf::count_ones(readouts);
  ChipReport& report = impl_->report = {.readouts = readouts.size(), .cells = ones.size()};
  impl_->image = host::puf::majority(ones, readouts.size());
  require_one_chip(readouts, impl_->image, "the other readouts");
  // The majority of two chips in equal numbers is near to both.
  require_one_chip(readouts, readouts.front().bytes, readouts.front().name);
  find_stable_cells(ones, *impl_);

  // Any key gives a pool of the same size.
  host::SecretDigest key{};
  host::fill_random(key);
  const ByteString pool = impl_->pool(key);
  for (std::size_t cell = 0; cell < report.cells; ++cell) {
    report.positions[cell % 8].usable += bit_of(pool, cell);
  }
  if (const ChipReport::Position total = report.total(); total.usable < kFewestCells) {
    throw Error(fmt::format(
        "{}: too few usable cells, {} where {} are needed: of {} cells {} are stable, and {} of "
        "those are ones; read out more of the memory, before anything writes to it",
        name, total.usable, kFewestCells, report.cells, total.stable, total.stable_ones));
  }
  require_no_pattern(pool, impl_->image, name);
  report.expected_errors = expected_errors(readouts, ones, *impl_);
  if (report.expected_errors > kMaxCellErrors) {
    throw Error(fmt::format(
        "{}: a handshake would have about {:.0f} wrong cells, and no search goes past {}; give "
        "more readouts, to find more of the unstable cells",
        name, report.expected_errors, kMaxCellErrors));
  }
}

Chip::~Chip() = default;

const ChipReport& Chip::report() const { return impl_->report; }

}  // namespace faceveil
