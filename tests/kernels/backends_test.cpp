// Every back end against the reference, through the batch interface.
#include "tests/support/backends.hpp"

#include <algorithm>
#include <numeric>

#include "apps/bench/device_work.hpp"
#include "host/recording/group_cipher.hpp"
#include "kernels/newhope/bench/routines.hpp"
#include "kernels/newhope/reference.hpp"
#include "kernels/newhope/reference_coding.hpp"
#include "kernels/newhope/reference_poly.hpp"
#include "tests/support/random.hpp"

namespace faceveil::test {
namespace {

using host::Direction;
using kernels::newhope::Key;
using kernels::newhope::kQ;
using kernels::newhope::Poly;
using kernels::newhope::Set;
using ByteString = std::vector<std::uint8_t>;
using Runs = kernels::SecretVector<kernels::newhope::GroupRange>;
namespace reference = kernels::newhope::reference;

Key real_key(Set set, std::mt19937& random) {
  return reference::generate_key(set, random_poly(params(set).n, random), random_bytes(32, random));
}

Runs runs_of(const std::vector<std::uint32_t>& sizes, std::mt19937& random) {
  Runs runs;
  std::uint32_t start = 0;
  for (const std::uint32_t groups : sizes) {
    // Indices that cross 2^32 within a run.
    kernels::newhope::GroupRange run = {
        .first_index = 0xfffffffe, .start = start, .groups = groups};
    for (std::uint64_t& word : run.prefix) word = std::uint64_t{random()} << 32 | random();
    runs.push_back(run);
    start += groups;
  }
  return runs;
}

struct Outcome {
  ByteString bytes;
  std::vector<bool> mismatches;
  bool operator==(const Outcome&) const = default;
};

// Input and output start at odd addresses, and the output lies between guard bytes.
Outcome process(Engine& engine, const Key& key, Direction direction, const Runs& runs,
                ByteString input) {
  constexpr std::size_t kGuard = 65;
  const kernels::newhope::Params set = params(key.set);
  const std::size_t groups = runs.empty() ? 0 : runs.back().start + runs.back().groups;
  const bool encrypting = direction == Direction::Encrypt;
  ByteString output(groups * (encrypting ? set.sealed_bytes() : set.group_bytes()) + 2 * kGuard,
                    0xa5);
  input.insert(input.begin(), 0);
  std::uint8_t *in = input.data() + 1, *out = output.data() + kGuard;
  const auto job = std::make_unique<host::GroupJob>(
      std::make_shared<host::GroupCipher>(engine, key, kernels::newhope::any_routines),
      host::GroupBatch{direction, runs, encrypting ? in : out, encrypting ? out : in});
  job->wait();

  EXPECT_EQ(std::count(output.begin(), output.begin() + kGuard, 0xa5), kGuard);
  EXPECT_EQ(std::count(output.end() - kGuard, output.end(), 0xa5), kGuard);
  Outcome outcome = {.bytes = {output.begin() + kGuard, output.end() - kGuard}};
  for (std::size_t i = 0; i < runs.size(); ++i) outcome.mismatches.push_back(job->mismatch(i) != 0);
  return outcome;
}

// The reference kernels alone, with none of the engine's splitting.
Outcome expected(const Key& key, Direction direction, const Runs& runs, const ByteString& input) {
  const kernels::newhope::Params set = params(key.set);
  const auto cipher = reference::load(key);
  Outcome outcome;
  outcome.bytes.resize(direction == Direction::Encrypt
                           ? input.size() / set.group_bytes() * set.sealed_bytes()
                           : input.size() / set.sealed_bytes() * set.group_bytes());
  for (const kernels::newhope::GroupRange& run : runs) {
    if (direction == Direction::Encrypt) cipher->encrypt(run, input.data(), outcome.bytes.data());
    outcome.mismatches.push_back(direction == Direction::Decrypt &&
                                 cipher->decrypt(run, input.data(), outcome.bytes.data()) != 0);
  }
  return outcome;
}

// Values that drive the lazy sums furthest, switching with each bit of the index in turn.
std::vector<Poly> extreme_polys(int n) {
  std::vector<Poly> polys;
  for (const auto& [x, y] : {std::pair{kQ - 1, 0}, std::pair{kQ / 2, kQ / 2 + 1}}) {
    polys.emplace_back(n, x);
    for (int bit = 1; bit < n; bit *= 2) {
      Poly& p = polys.emplace_back(n);
      for (int i = 0; i < n; ++i) p[i] = (i & bit) == 0 ? x : y;
    }
  }
  return polys;
}

using Kernels = EveryBackend;
ON_EVERY_BACKEND(Kernels);

TEST_P(Kernels, NttEqualsTheReference) {
  std::mt19937 random(1);
  for (const int n : {1024, 2048}) {
    for (const std::size_t count : {0, 1, 3, 4, 5, 33}) {
      std::vector<Poly> polys = count == 33 ? extreme_polys(n) : std::vector<Poly>{};
      while (polys.size() < count) polys.push_back(random_poly(n, random));
      Poly got, want;
      for (const Poly& p : polys) {
        std::ranges::copy(p, std::back_inserter(got));
        std::ranges::copy(reference::ntt(p), std::back_inserter(want));
      }
      bench::ntt_on(engine(), n)(got);
      ASSERT_TRUE(got == want) << "n " << n << ", count " << count;
    }
  }
}

TEST_P(Kernels, AwkwardBatchesEqualTheReference) {
  std::mt19937 random(2);
  // Either side of a block of warps, a vector of hashes, a CPU task and a block of hashes.
  const std::vector<std::vector<std::uint32_t>> batches = {
      {}, {1}, {3}, {4}, {5}, {1, 1, 1, 7, 8, 9}, {31, 2, 32}};
  for (const Set set : kernels::newhope::kSets) {
    const Key key = real_key(set, random);
    for (const auto& sizes : batches) {
      SCOPED_TRACE(std::string(params(set).name) + ' ' + ::testing::PrintToString(sizes));
      const Runs runs = runs_of(sizes, random);
      const ByteString plain =
          random_bytes(std::reduce(sizes.begin(), sizes.end()) * params(set).group_bytes(), random);
      const Outcome sealed = process(engine(), key, Direction::Encrypt, runs, plain);
      ASSERT_TRUE(sealed == expected(key, Direction::Encrypt, runs, plain));
      ASSERT_TRUE(process(engine(), key, Direction::Decrypt, runs, sealed.bytes) ==
                  (Outcome{plain, std::vector<bool>(runs.size())}));
    }
  }
}

TEST_P(Kernels, ExtremeKeysMessagesAndCiphertextsEqualTheReference) {
  std::mt19937 random(3);
  for (const Set set : kernels::newhope::kSets) {
    const kernels::newhope::Params p = params(set);
    const std::vector<Poly> extremes = extreme_polys(p.n);
    for (std::size_t i = 0; i < extremes.size(); i += 3) {
      SCOPED_TRACE(std::string(p.name) + ", key " + std::to_string(i));
      const Key key = {set, extremes[i], extremes[(i + 1) % extremes.size()], extremes[i]};
      const Runs runs = runs_of({1, 2}, random);
      for (const Direction direction : {Direction::Encrypt, Direction::Decrypt}) {
        // Zeros, ones and random bytes. As ciphertexts, the last two have values past q.
        const std::size_t size =
            direction == Direction::Encrypt ? p.group_bytes() : p.sealed_bytes();
        ByteString input = random_bytes(3 * size, random);
        std::fill_n(std::fill_n(input.begin(), size, 0), size, 0xff);
        ASSERT_TRUE(process(engine(), key, direction, runs, input) ==
                    expected(key, direction, runs, input));
      }
    }
  }
}

TEST_P(Kernels, EveryValueDecodesAsInTheReference) {
  // With c1 = 0 the decoder sees c2 itself, which the paper's set stores in full.
  std::mt19937 random(4);
  const Key key = real_key(Set::Paper1024, random);
  const kernels::newhope::Params set = params(key.set);
  ByteString sealed(16 * set.sealed_bytes());
  for (int group = 0; group < 16; ++group) {
    Poly c2(set.n);
    std::iota(c2.begin(), c2.end(), group * set.n);
    reference::pack(c2, 14, {&sealed[group * set.sealed_bytes() + set.c1_bytes()], set.c2_bytes()});
  }
  const Runs runs = runs_of({16}, random);
  EXPECT_TRUE(process(engine(), key, Direction::Decrypt, runs, sealed) ==
              expected(key, Direction::Decrypt, runs, sealed));
}

TEST_P(Kernels, AChangeToAnyWordFailsItsOwnRunOnly) {
  std::mt19937 random(5);
  for (const Set set : {Set::NewHope1024, Set::NewHope2048}) {
    const kernels::newhope::Params p = params(set);
    const Key key = real_key(set, random);
    // One run for each row of words, each changed in another column; every third is left alone.
    const std::size_t rows = p.sealed_bytes() / 64, count = rows * 3 / 2;
    const Runs runs = runs_of(std::vector<std::uint32_t>(count, 1), random);
    ByteString sealed = process(engine(), key, Direction::Encrypt, runs,
                                random_bytes(count * p.group_bytes(), random))
                            .bytes;
    std::vector<bool> changed(count);
    for (std::size_t row = 0; row < rows; ++row) {
      const std::size_t run = row + row / 2;
      sealed[run * p.sealed_bytes() + row * 64 + (2 * row + row / 2 % 2) % 64] ^= 1 << row % 8;
      changed[run] = true;
    }
    EXPECT_EQ(process(engine(), key, Direction::Decrypt, runs, sealed).mismatches, changed)
        << p.name;
  }
}

TEST_P(Kernels, ChangesAreFoundAllOverALargeBatch) {
  // Past one chunk of a GPU, and over several tiles of its scan. The third run spans two chunks.
  std::mt19937 random(7);
  const Key key = real_key(Set::NewHope1024, random);
  const kernels::newhope::Params set = params(key.set);
  const Runs runs = runs_of({3000, 5000, 200, 50, 50}, random);
  Engine cpu({.backend = Backend::Simd});
  ByteString sealed =
      process(cpu, key, Direction::Encrypt, runs, random_bytes(8300 * set.group_bytes(), random))
          .bytes;
  for (const std::size_t group : {0, 8192, 8299}) sealed[group * set.sealed_bytes() + 2000] ^= 1;
  EXPECT_EQ(process(engine(), key, Direction::Decrypt, runs, sealed).mismatches,
            (std::vector{true, false, true, false, true}));
}

TEST_P(Kernels, EqualGroupsGiveUnrelatedCiphertexts) {
  std::mt19937 random(6);
  const Key key = real_key(Set::NewHope1024, random);
  const kernels::newhope::Params set = params(key.set);
  constexpr std::size_t kGroups = 12;
  const ByteString sealed = process(engine(), key, Direction::Encrypt, runs_of({6, 6}, random),
                                    ByteString(kGroups * set.group_bytes(), 0x80))
                                .bytes;
  for (std::size_t g = 0; g < kGroups; ++g) {
    for (std::size_t h = 0; h < g; ++h) {
      std::size_t equal = 0;
      for (std::size_t i = 0; i < set.sealed_bytes(); ++i) {
        equal += sealed[g * set.sealed_bytes() + i] == sealed[h * set.sealed_bytes() + i];
      }
      // Chance gives about 10 equal bytes.
      ASSERT_LT(equal, 32) << "groups " << h << " and " << g;
    }
  }
}

}  // namespace
}  // namespace faceveil::test
