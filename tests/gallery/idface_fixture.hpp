// An idface gallery in a folder, and a plain list of what it should hold.
#pragma once

#include <map>
#include <numeric>
#include <set>

#include "faceveil/gallery.hpp"
#include "host/gallery/idface/column_cipher.hpp"
#include "host/gallery/idface/column_file.hpp"
#include "host/gallery/idface/ternary.hpp"
#include "tests/gallery/faces.hpp"
#include "tests/support/files.hpp"

namespace faceveil::test {

class IdFaceFixture : public testing::Test {
 protected:
  using Ids = std::vector<std::string>;
  using Rows = std::multiset<std::vector<int>>;
  static constexpr std::size_t kDim = 24, kAlpha = 16, kSlots = host::idface::kN;
  static constexpr std::size_t kHeaderBytes = 2 << 20;
  static constexpr std::size_t kBlockBytes = kDim * sizeof(host::idface::Ciphertext);

  IdFaceFixture() { create_gallery(path_, {key_.public_key(), encoding_, {.given_verify = 13}}); }

  static Faces faces(std::size_t first, std::size_t people, unsigned shot = 0) {
    return {first, people, 1, shot, kDim};
  }

  static std::vector<int> signs(const Encoding& encoding, const Faces& some, std::size_t row) {
    const auto bytes = encoding.encode(Embeddings(some.rows().row(row), kDim));
    std::vector<int> values(kDim);
    for (std::size_t i = 0; i < kDim; ++i) values[i] = host::idface::value_at(bytes, i);
    return values;
  }

  std::unique_ptr<Gallery> open() { return open_gallery(engine_, path_, key_); }

  void enroll(const Faces& some) {
    open_gallery(engine_, path_)->enroll(some.rows(), some.ids, {});
    for (std::size_t row = 0; row < some.ids.size(); ++row) {
      plain_.emplace(some.ids[row], signs(encoding_, some, row));
    }
  }

  void remove(const Ids& ids) {
    std::size_t erased = 0;
    for (const std::string& id : ids) erased += plain_.erase(id);
    EXPECT_EQ(open()->remove(ids), erased);
  }

  // Every slot that is not zero, in every place of the file, whether SQLite knows of it or not.
  Rows decrypt_file() {
    const std::string bytes = exists(columns_) ? read_file(columns_) : "";
    const host::idface::ColumnCipher cipher(engine_, key_, kDim, kAlpha);
    std::vector<host::idface::Ciphertext> block(kDim);
    Rows rows;
    for (std::size_t at = kHeaderBytes; at < bytes.size(); at += kBlockBytes) {
      bytes.copy(reinterpret_cast<char*>(block.data()), kBlockBytes, at);
      const auto values = cipher.decrypt(block);
      for (std::size_t slot = 0; slot < kSlots; ++slot) {
        std::vector<int> row(kDim);
        for (std::size_t i = 0; i < kDim; ++i) row[i] = values[i * kSlots + slot];
        if (row != std::vector(kDim, 0)) rows.insert(row);
      }
    }
    return rows;
  }

  // Each id's score is its best plain inner product, and the file holds nothing more.
  void expect_as_plain(std::optional<std::size_t> beta = {}) {
    const Faces probe = faces(1, 1, 9);
    const std::vector<int> asked = signs(encoding_.for_probes(beta), probe, 0);
    std::map<std::string, int> want, got;
    Rows rows;
    for (const auto& [id, row] : plain_) {
      const int score = std::inner_product(row.begin(), row.end(), asked.begin(), 0);
      int& best = want.try_emplace(id, score).first->second;
      best = std::max(best, score);
      rows.insert(row);
    }
    const auto gallery = open();
    const auto found =
        gallery->identify(probe.rows(), {.top = 99'999, .scores = true, .beta = beta});
    EXPECT_TRUE(std::ranges::is_sorted(
        found, {}, [](const Match& one) { return std::pair(-one.score.value_or(0), one.id); }));
    for (const Match& one : found) {
      if (one.score) got.emplace(one.id, *one.score);
    }
    EXPECT_TRUE(got == want);
    EXPECT_EQ(gallery->size(), (GallerySize{want.size(), plain_.size()}));
    EXPECT_TRUE(decrypt_file() == rows);
  }

  // Where the made-up faces lie once they have length 1.
  static Encoding centred() {
    std::vector<float> centre(kDim);
    for (std::size_t i = 0; i < kDim; ++i) centre[i] = static_cast<float>(i % 3) / 6.9F;
    return Encoding::ternary(centre);
  }

  TempDir folder_;
  std::filesystem::path path_ = folder_ / "faces.db", columns_ = folder_ / "faces.db-columns";
  Engine engine_{{.backend = Backend::Simd}};
  GallerySecretKey key_ = GallerySecretKey::generate(GalleryScheme::IdFace);
  Encoding encoding_ = centred();
  std::multimap<std::string, std::vector<int>> plain_;
};

}  // namespace faceveil::test
