// The search/ cases: our search for a device's seed, and the paper's ways beside it.
#include <fmt/format.h>
#include <openssl/ec.h>
#include <openssl/evp.h>
#include <openssl/obj_mac.h>
#include <tbb/parallel_for.h>

#include <atomic>

#include "apps/bench/timing.hpp"
#include "faceveil/error.hpp"
#include "host/puf/handshake.hpp"

namespace faceveil::bench {
namespace {

namespace puf = host::puf;
using kernels::require_openssl;
using puf::ByteString;
using puf::CellBits;
using puf::flipped;

// Every trial starts among the candidates with four flips, and must end by finding its last one.
constexpr std::uint64_t kFirst = kernels::seed_search::candidates_within(3);

CellBits enrolled_bits() { return host::hash<CellBits>({}); }

puf::Handshake handshake_for(DeviceScheme scheme) {
  return {ByteString(512, 0xff), {.scheme = scheme}, {}};
}

void require_found(bool found) {
  if (!found) throw Error("the search did not find the seed that was planted");
}

// `fewest`, doubled until a trial takes a twentieth of the time for the figure.
Measurement time_search(std::uint64_t fewest, const std::function<Trial(std::uint64_t)>& trial_of,
                        const Settings& settings) {
  constexpr std::uint64_t kMost = std::uint64_t{1} << 32;
  std::uint64_t count = fewest;
  while (count < kMost && trial_of(count)() * static_cast<double>(count) < settings.seconds / 20) {
    count *= 2;
  }
  return {.time = measure({trial_of(count)}, settings.seconds)[0]};
}

Measurement run_ours(Engine& engine, DeviceScheme scheme, const Settings& settings) {
  const puf::Handshake handshake = handshake_for(scheme);
  const puf::Searcher searcher(engine);
  const CellBits enrolled = enrolled_bits();
  const auto trial_of = [&](std::uint64_t count) {
    const puf::Range range = {kFirst, kFirst + count};
    const ByteString key =
        handshake.key_pair(flipped(enrolled, kernels::seed_search::Flips::of(range.end - 1)))
            .public_key;
    return clocked(static_cast<double>(count), [&, range, key] {
      const puf::SearchResult result = searcher.run(handshake.search(enrolled, key), {&range, 1});
      require_found(result.found == range.end - 1 && result.tried == range.size() &&
                    handshake.confirm(enrolled, *result.found, key));
    });
  };
  return time_search(1024, trial_of, settings);
}

// What the paper computes from each candidate, and compares. Each thread makes its own.
using Derive = std::function<void(const CellBits&, ByteString&)>;

Derive whole_key(DeviceScheme scheme) {
  return [handshake = handshake_for(scheme)](const CellBits& bits, ByteString& key) {
    key = handshake.key_pair(bits).public_key;
  };
}

// A block under the bits as a key.
Derive aes256_block() {
  const std::shared_ptr<EVP_CIPHER_CTX> state(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free);
  require_openssl(
      state && EVP_EncryptInit_ex(state.get(), EVP_aes_256_ecb(), nullptr, nullptr, nullptr) == 1);
  return [state](const CellBits& bits, ByteString& block) {
    block.assign(16, 0);
    int size = 0;
    require_openssl(EVP_EncryptInit_ex(state.get(), nullptr, nullptr, bits.data(), nullptr) == 1 &&
                    EVP_EncryptUpdate(state.get(), block.data(), &size, block.data(), 16) == 1);
  };
}

// The public key of the bits as a scalar.
Derive p256_key() {
  const std::shared_ptr<EC_GROUP> curve(EC_GROUP_new_by_curve_name(NID_X9_62_prime256v1),
                                        EC_GROUP_free);
  const std::shared_ptr<EC_POINT> point(EC_POINT_new(curve.get()), EC_POINT_free);
  const std::shared_ptr<BIGNUM> scalar(BN_new(), BN_free);
  const std::shared_ptr<BN_CTX> scratch(BN_CTX_new(), BN_CTX_free);
  require_openssl(curve && point && scalar && scratch);
  return [=](const CellBits& bits, ByteString& key) {
    key.resize(33);
    require_openssl(BN_bin2bn(bits.data(), sizeof bits, scalar.get()) != nullptr &&
                    EC_POINT_mul(curve.get(), point.get(), scalar.get(), nullptr, nullptr,
                                 scratch.get()) == 1 &&
                    EC_POINT_point2oct(curve.get(), point.get(), POINT_CONVERSION_COMPRESSED,
                                       key.data(), key.size(), scratch.get()) == key.size());
  };
}

// As in the paper, each thread takes an equal share.
Measurement run_papers(Engine& engine, const std::function<Derive()>& make, const char* hardware,
                       const Settings& settings) {
  std::vector<Derive> derive(engine.threads());
  std::ranges::generate(derive, make);
  const CellBits enrolled = enrolled_bits();
  const auto trial_of = [&](std::uint64_t count) {
    const std::uint64_t last = kFirst + count - 1, share = count / derive.size();
    ByteString target;
    derive[0](flipped(enrolled, kernels::seed_search::Flips::of(last)), target);
    return clocked(static_cast<double>(count), [&, last, share, target] {
      std::atomic<std::uint64_t> sum_of_hits = 0;
      tbb::parallel_for(std::size_t{0}, derive.size(), [&](std::size_t thread) {
        const std::uint64_t begin = kFirst + thread * share;
        kernels::seed_search::Flips flips = kernels::seed_search::Flips::of(begin);
        ByteString derived;
        for (std::uint64_t number = begin; number < begin + share; ++number, flips.advance()) {
          derive[thread](flipped(enrolled, flips), derived);
          if (derived == target) sum_of_hits += number;
        }
      });
      require_found(sum_of_hits == last);
    });
  };
  Measurement result = time_search(2 * derive.size(), trial_of, settings);
  result.hardware = hardware;
  return result;
}

constexpr std::string_view kPufPaper =
    "The PUF paper, on all the cores of its machine, with Dilithium2 in place of ML-DSA-44.";

// From section 5.2 of the paper, which has no Kyber.
std::optional<Published> published(DeviceScheme scheme) {
  if (scheme == DeviceScheme::MlKem768) return std::nullopt;
  return Published{std::nullopt, scheme == DeviceScheme::MlDsa44 ? 5.08e-6 : 1.46e-6, kPufPaper};
}

Case papers_case(std::string_view name, const char* item, std::optional<Published> figure,
                 const char* hardware, std::function<Derive()> make) {
  return {.name = fmt::format("search/{}", name),
          .item = item,
          .is_cpu_only = true,
          .published = figure,
          .run = [hardware, make = std::move(make)](Engine& engine, const Settings& settings) {
            return run_papers(engine, make, hardware, settings);
          }};
}

}  // namespace

std::vector<Case> search_cases() {
  std::vector<Case> cases;
  for (const DeviceScheme scheme : kDeviceSchemes) {
    cases.push_back({.name = fmt::format("search/{}", name(scheme)),
                     .item = "one candidate for a device's seed, rejected after two hashes",
                     .published = published(scheme),
                     .run = [scheme](Engine& engine, const Settings& settings) {
                       return run_ours(engine, scheme, settings);
                     }});
  }
  for (const DeviceScheme scheme : kDeviceSchemes) {
    cases.push_back(
        papers_case(fmt::format("paper-{}", name(scheme)),
                    "one candidate the paper's way: a whole key generation, in plain code",
                    published(scheme), "scalar", [scheme] { return whole_key(scheme); }));
  }
  cases.push_back(papers_case("aes256", "the paper's baseline: a key schedule and one block",
                              Published{std::nullopt, 4.61e-9, kPufPaper}, "OpenSSL",
                              aes256_block));
  cases.push_back(papers_case("p256", "the paper's baseline: a public key on the curve P-256",
                              Published{std::nullopt, 21.0e-6, kPufPaper}, "OpenSSL", p256_key));
  return cases;
}

}  // namespace faceveil::bench
