// From a photo's file to its embedding.
#include "faceveil/photos.hpp"
#include "pipeline/person/track_matcher.hpp"
#include "tests/photos/studio.hpp"

namespace faceveil::test {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

using Embedder = Studio;

TEST_F(Embedder, AFaceIsTheSameAtAnyTurnSizeAndPlace) {
  PhotoEmbedder embedder(facenet(), 1);
  EXPECT_EQ(embedder.model().sha256,
            "704afe26766ce6215931b0bde68650835be9518613d40ce101e641708c7d5c78");
  const std::vector<float> plain = embedder.embed(path(photo(5, 1)));
  ASSERT_EQ(plain.size(), 512U);
  EXPECT_NEAR(cosine(plain, plain), 1, 1e-5);
  EXPECT_LT(cosine(plain, embedder.embed(path(photo(4, 1)))), 0.6);
  for (const char* filter : {"transpose=clock", "hflip,vflip", "rotate=0.6", "scale=1600:1600",
                             "pad=1500:1000:1100:50", "format=rgba64be"}) {
    ffmpeg(fmt::format("-i {} -vf {} -compression_level 1 changed.png", photo(5, 1), filter));
    EXPECT_GT(cosine(plain, embedder.embed(path("changed.png"))), 0.9) << filter;
  }
}

// A face is found on its side too, so it is by the mirrored orientations that a lost tag shows.
TEST_F(Embedder, APhotoIsTurnedAsItsExifSays) {
  PhotoEmbedder embedder(toy(), 1);
  ffmpeg("-i " + photo(1, 2) + " -vf drawbox=0:0:125:320:blue:fill upright.png");
  const std::vector<float> upright = embedder.embed(path("upright.png"));
  for (const auto& [code, filter] :
       {std::pair('\6', "transpose=cclock"), std::pair('\5', "transpose=cclock_flip"),
        std::pair('\2', "hflip")}) {
    ffmpeg(fmt::format("-i upright.png -vf {} -q:v 2 stored.jpg", filter));
    const std::string exif =
        "\xFF\xE1\0\x22"
        "Exif\0\0MM\0*\0\0\0\x08\0\1\x01\x12\0\3\0\0\0\1\0"s +
        code + std::string(6, '\0');
    write_file(path("tagged.jpg"), read_file(path("stored.jpg")).insert(2, exif));
    EXPECT_GT(cosine(upright, embedder.embed(path("tagged.jpg"))), 0.98) << filter;
  }
  EXPECT_LT(cosine(upright, embedder.embed(path("stored.jpg"))), 0.9);
}

TEST_F(Embedder, AnUnusablePhotoIsNamedWithItsFault) {
  make_pair("pair.png");
  make_clip(1, "chart.png");
  ffmpeg("-i " + photo(1, 1) + " -vf scale=90:90 tiny.png");
  ffmpeg("-i " + photo(1, 1) + " -vf scale=1:1 dot.png");
  const std::string jpeg = read_file(path(photo(1, 1)));
  write_file(path("cut.jpg"), jpeg.substr(0, jpeg.size() * 3 / 4));
  write_file(path("empty.jpg"), "");
  write_file(path("text.jpg"), "not a photo\n");
  PhotoEmbedder embedder(toy(), 1);
  const std::pair<const char*, const char*> cases[] = {
      {"pair.png", "shows 2 faces"}, {"chart.png", "shows no face"}, {"dot.png", "shows no face"},
      {"tiny.png", "pixels wide"},   {"cut.jpg", "cut short"},       {"empty.jpg", "empty"},
      {"text.jpg", "is not a JPEG"}, {"absent.jpg", "No such file"}};
  for (const auto& [name, fault] : cases) {
    const std::filesystem::path file = path(name);
    EXPECT_THAT([&] { embedder.embed(file); },
                ThrowsMessage<UnusablePhoto>(AllOf(HasSubstr(name), HasSubstr(fault))));
  }
}

TEST_F(Embedder, TheLargestFaceIsTakenOnRequest) {
  make_pair("pair.png");
  PhotoOptions options = toy();
  options.largest_face = true;
  PhotoEmbedder embedder(options, 1);
  EXPECT_GT(cosine(embedder.embed(path("pair.png")), embedder.embed(path(photo(1, 1)))), 0.98);
}

}  // namespace
}  // namespace faceveil::test
