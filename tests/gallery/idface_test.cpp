// The life of an idface gallery, through the library.
#include <atomic>
#include <thread>

#include "faceveil/gallery_store.hpp"
#include "tests/gallery/idface_fixture.hpp"

namespace faceveil::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using IdFaceGallery = IdFaceFixture;

TEST_F(IdFaceGallery, ScoresStayExactThroughEnrolmentsErasuresAndARotation) {
  expect_as_plain();
  enroll(faces(0, kSlots - 2));
  for (std::size_t one = 0; one < 4; ++one) enroll(faces(kSlots + one, 1));
  enroll(faces(0, 3, 1));  // so that their templates lie in two blocks
  expect_as_plain();
  expect_as_plain(5);

  remove({"person 1", "person 700", "person 2051"});
  expect_as_plain();
  EXPECT_THAT(read_file(path_), testing::Not(HasSubstr("person 2051")));
  enroll(faces(5000, 5));  // into the slots that they left

  const auto old_key = std::exchange(key_, GallerySecretKey::generate(GalleryScheme::IdFace));
  rekey_gallery(engine_, path_, old_key, key_.public_key());
  expect_as_plain();
  EXPECT_THROW(open_gallery(engine_, path_, old_key), Refused);
  EXPECT_EQ(std::filesystem::file_size(columns_), kHeaderBytes + 2 * kBlockBytes);

  Ids everyone;
  for (const Enrolled& one : open()->list()) everyone.push_back(one.id);
  remove(everyone);
  expect_as_plain();
  enroll(faces(1, 1));
  expect_as_plain();
}

TEST_F(IdFaceGallery, VerifyAndIdentifyGoByEachIdsBestTemplate) {
  enroll(faces(0, 3));
  Faces crowd = faces(0, 1);
  for (unsigned shot = 1; shot < 40; ++shot) {  // more than a search first asks for
    std::ranges::copy(faces(0, 1, shot).values, std::back_inserter(crowd.values));
    crowd.ids.push_back(crowd.ids[0]);
  }
  enroll(crowd);
  const auto gallery = open();
  const Faces probes = faces(0, 4);
  EXPECT_THAT(gallery->identify(probes.rows(), {.top = 2}),
              ElementsAre(Match{0, "person 0", true}, Match{1, "person 1", true},
                          Match{2, "person 2", true}, Match{3, "", false}));
  const auto ranked = gallery->identify(faces(0, 1).rows(), {.top = 3, .scores = true});
  ASSERT_EQ(ranked.size(), 3);
  EXPECT_EQ(ranked[0], (Match{0, "person 0", true, kAlpha}));

  const Faces first = faces(0, 1);
  for (const Match& one : ranked) {
    const auto verify = [&](int threshold) {
      return gallery->verify(first.rows(), {&one.id, 1}, {.threshold = threshold, .scores = true});
    };
    EXPECT_THAT(verify(*one.score), ElementsAre(Match{0, one.id, true, one.score}));
    EXPECT_THAT(verify(*one.score + 1), ElementsAre(Match{0, one.id, false, one.score}));
  }
}

TEST_F(IdFaceGallery, WhatIsRefusedOrCancelledChangesNothing) {
  enroll(faces(0, 3));
  const auto keyless = open_gallery(engine_, path_);
  EXPECT_THAT([&] { keyless->remove(Ids{"person 1"}); }, Says<UsageError>("needs the secret key"));
  EXPECT_THAT([&] { keyless->identify(faces(0, 1).rows(), {}); }, Says<UsageError>("secret key"));
  EXPECT_THROW(open()->remove(Ids{"person 1", "nobody"}), UnknownId);
  EXPECT_THROW(open()->verify(faces(0, 1).rows(), Ids{"nobody"}, {}), UnknownId);
  EXPECT_THAT([&] { open()->identify(faces(0, 1).rows(), {.beta = 5}); },
              Says<UsageError>("no threshold for `beta` 5"));
  EXPECT_THAT([&] { open()->identify(faces(0, 1).rows(), {.scores = true, .beta = kDim + 1}); },
              Says<UsageError>("from 1 to 24"));
  const auto kyber = GallerySecretKey::generate(GalleryScheme::Kyber512).public_key();
  EXPECT_THROW(rekey_gallery(engine_, path_, key_, kyber), UsageError);
  EXPECT_THROW(create_gallery(folder_ / "b.db", {kyber, encoding_}), UsageError);
  EXPECT_THROW(GalleryStore(path_).remove(Ids{"person 1"}), UsageError);

  const Faces more = faces(10, kSlots);
  const auto cancel = [](std::uint64_t done, std::uint64_t) {
    if (done > 0) throw Error("cancelled");
  };
  EXPECT_THAT([&] { keyless->enroll(more.rows(), more.ids, cancel); }, Says<Error>("cancelled"));
  const auto next = GallerySecretKey::generate(GalleryScheme::IdFace).public_key();
  EXPECT_THAT([&] { rekey_gallery(engine_, path_, key_, next, cancel); }, Says<Error>("cancelled"));
  expect_as_plain();
}

TEST_F(IdFaceGallery, AReaderSeesEachChangeWholeWhileOthersWrite) {
  enroll(faces(0, 2));
  const auto reader = open();
  std::atomic<bool> done = false;
  std::jthread searching([&] {
    const Faces probe = faces(0, 1);
    while (!done) {
      const auto found = reader->identify(probe.rows(), {.top = 99, .scores = true});
      ASSERT_EQ(found.size() % 2, 0);
      ASSERT_EQ(found[0], (Match{0, "person 0", true, kAlpha}));
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  });
  for (std::size_t round = 1; round <= 5; ++round) {
    enroll(faces(10 * round, 4));
    remove(faces(10 * round, 2).ids);
  }
  done = true;
  searching.join();
  EXPECT_EQ(reader->identify(faces(52, 1).rows(), {})[0].id, "person 52");

  const auto next = GallerySecretKey::generate(GalleryScheme::IdFace);
  rekey_gallery(engine_, path_, key_, next.public_key());
  EXPECT_THROW(reader->identify(faces(0, 1).rows(), {}), Refused);
}

}  // namespace
}  // namespace faceveil::test
