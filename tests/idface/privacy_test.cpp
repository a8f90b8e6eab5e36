// What a curious key holder can work out from the very messages that a gallery sends it.
#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <random>
#include <utility>

#include "faceveil/key_holder.hpp"
#include "host/gallery/idface/column_cipher.hpp"
#include "host/gallery/idface/ternary.hpp"
#include "host/keys/gallery_keys.hpp"
#include "kernels/idface/reference.hpp"
#include "tests/support/files.hpp"

namespace faceveil::test {
namespace {

namespace ring = kernels::idface;

class CuriousKeyHolder : public testing::Test {
 protected:
  using Ids = std::vector<std::string>;
  using Columns = std::vector<ring::Ciphertext>;
  static constexpr std::size_t kDim = 512, kPeople = 100;

  CuriousKeyHolder() {
    std::mt19937 random(7);
    std::normal_distribution<float> normal;
    std::ranges::generate(faces_, [&] { return normal(random); });
    for (std::size_t person = 0; person < kPeople; ++person) ids_.push_back(std::to_string(person));
    create_gallery(folder_ / "g", settings_);
    gallery_ = open_keyless_gallery(engine_, folder_ / "g", [this](std::string_view question) {
      return answers_.emplace_back(holder_.answer(questions_.emplace_back(question)));
    });
    gallery_->enroll({faces_, kDim}, ids_, {});
  }

  // The array at the end of each message, which are then forgotten.
  template <class T>
  static std::vector<T> take(std::vector<std::string>& messages) {
    std::vector<T> all;
    for (const std::string& message : std::exchange(messages, {})) {
      for (std::size_t at = message.size() % sizeof(T); at < message.size(); at += sizeof(T)) {
        message.copy(reinterpret_cast<char*>(&all.emplace_back()), sizeof(T), at);
      }
    }
    return all;
  }

  struct Refresh {
    Columns received, returned;
  };
  Refresh remove(std::size_t person) {
    gallery_->remove(Ids{ids_[person]});
    return {take<ring::Ciphertext>(questions_), take<ring::Ciphertext>(answers_)};
  }

  // The scaled values, with their noise.
  ring::Poly phase(const ring::Ciphertext& ciphertext) const {
    ring::Poly all{};
    std::ranges::transform(ciphertext.c1, key_.impl().ring.s, all.begin(), ring::multiply);
    ring::reference::inverse_ntt(all);
    std::ranges::transform(all, ciphertext.c0, all.begin(), ring::add);
    return all;
  }

  int value(std::uint32_t phase) const { return ring::decode(phase, settings_.encoding.alpha()); }
  std::uint32_t scaled(int value) const {
    return cipher_.scaled((value + 2 * cipher_.modulus()) % cipher_.modulus());
  }

  std::vector<double> noise(const ring::Ciphertext& ciphertext) const {
    std::vector<double> all;
    for (const std::uint32_t word : phase(ciphertext)) {
      const std::uint32_t rest = ring::subtract(word, scaled(value(word)));
      all.push_back(rest > ring::kQ / 2 ? static_cast<double>(rest) - ring::kQ : rest);
    }
    return all;
  }

  Embeddings face(std::size_t person) const { return {Embeddings(faces_, kDim).row(person), kDim}; }

  Engine engine_{{.backend = Backend::Simd}};
  TempDir folder_;
  GallerySecretKey key_ = GallerySecretKey::generate(GalleryScheme::IdFace);
  GallerySettings settings_{key_.public_key(),
                            Encoding::ternary(std::vector<float>(kDim), 341, 341),
                            {.given_verify = 200}};
  host::idface::ColumnCipher cipher_{engine_, key_, kDim, settings_.encoding.alpha()};
  KeyHolder holder_{engine_, key_, settings_};
  std::vector<float> faces_ = std::vector<float>(kPeople * kDim);
  Ids ids_;
  std::vector<std::string> questions_, answers_;
  std::unique_ptr<Gallery> gallery_;
};

// If only masks came and went, what it receives would differ from what it last returned by two
// rounded masks, and often just one of the three values would explain that rounding.
TEST_F(CuriousKeyHolder, TwoErasuresPinNoValueOfTheOtherTemplates) {
  const Refresh first = remove(0), second = remove(1);
  ASSERT_EQ(second.received.size(), kDim);
  const std::vector<std::uint8_t> templates = settings_.encoding.encode({faces_, kDim});
  std::size_t pinned = 0, known_c1 = 0;
  for (std::size_t column = 0; column < kDim; ++column) {
    known_c1 += second.received[column].c1 == first.returned[column].c1;
    const ring::Poly before = phase(first.returned[column]), now = phase(second.received[column]);
    for (std::size_t slot = 2; slot < kPeople; ++slot) {
      std::vector<int> possible;
      for (const int guess : {-1, 0, 1}) {
        const std::uint32_t masks =
            ring::subtract(scaled(value(now[slot]) - guess), scaled(value(before[slot]) - guess));
        if (masks == ring::subtract(now[slot], before[slot])) possible.push_back(guess);
      }
      const auto row = std::span(templates).subspan(slot * settings_.encoding.bytes());
      pinned += possible == std::vector{host::idface::value_at(row, column)};
    }
  }
  EXPECT_EQ(known_c1, 0);
  EXPECT_LT(pinned, 3) << "of " << kDim * (kPeople - 2);  // chance gives one in 100 runs
  EXPECT_THAT(gallery_->identify(face(2), {}), testing::ElementsAre(Match{0, "2", true}));
}

TEST_F(CuriousKeyHolder, AnAnswerThatWasCutShortIsNotTakenForNoMatch) {
  for (const std::size_t kept : {0, 16}) {
    const auto cut = open_keyless_gallery(engine_, folder_ / "g", [&](std::string_view question) {
      return holder_.answer(question).substr(0, kept);
    });
    EXPECT_THROW(cut->identify(face(2), {}), Error) << kept;
  }
}

// After an erasure it knows each column's c1 and noise, and a sum is a combination of those.
TEST_F(CuriousKeyHolder, ASumDoesNotGiveItsProbeAway) {
  const Columns known = remove(0).returned;
  const std::vector<std::uint8_t> probe = settings_.encoding.for_probes().encode(face(5));
  for (const bool search : {true, false}) {
    questions_.clear();
    EXPECT_TRUE(search ? gallery_->identify(face(5), {})[0].match
                       : gallery_->verify(face(5), Ids{"5"}, {})[0].match);
    const ring::Ciphertext sum = take<ring::Sum>(questions_).at(0).scores;
    const std::vector<double> seen = noise(sum);
    ring::Poly c1{};
    double squares = 0;
    for (std::size_t column = 0; column < kDim; ++column) {
      const int sign = host::idface::value_at(probe, column);
      if (sign != 0) {
        std::ranges::transform(c1, known[column].c1, c1.begin(),
                               sign > 0 ? ring::add : ring::subtract);
      }
      const std::vector<double> own = noise(known[column]);
      const double estimate = std::inner_product(own.begin(), own.end(), seen.begin(), 0.0) /
                              std::inner_product(own.begin(), own.end(), own.begin(), 0.0);
      squares += std::pow(estimate - sign, 2);
    }
    EXPECT_FALSE(c1 == sum.c1);
    EXPECT_GT(std::sqrt(squares / kDim), 50) << "the error in values of -1, 0 and 1";
  }
}

}  // namespace
}  // namespace faceveil::test
