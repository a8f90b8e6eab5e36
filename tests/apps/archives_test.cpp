// Small recordings, several recipients, segments, and the recordings that must always open.

#include <fmt/format.h>

#include "faceveil/packet.hpp"
#include "tests/apps/recording_editor.hpp"
#include "tests/apps/workspace.hpp"

namespace faceveil::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class Archives : public Workspace {
 protected:
  FaceCodec first_codec(const std::string& file) const {
    return parse_packet(RecordingEditor(path(file)).faces.at(0).bytes).frame.records.at(0).codec;
  }
};

TEST_F(Archives, EachRecipientOpensItAndNobodyElse) {
  make_clip(25, "in.mp4");
  for (const std::string name : {"second", "stranger"}) {
    ASSERT_THAT(faceveil("keygen --scheme mlkem768 -o " + name), Succeeds());
  }
  ASSERT_THAT(
      faceveil("encrypt in.mp4 -r m.pub -r second.pub -o veiled.mp4 --lossless --mask noise "
               "--detector none --conceal 10,10,60,40"),
      Succeeds());
  EXPECT_LT(psnr(luma("veiled.mp4", "10,10,60,40"), luma("in.mp4", "10,10,60,40")), 12);
  for (const std::string key : {"m.key", "second.key"}) {
    ASSERT_THAT(faceveil("decrypt veiled.mp4 --lossless -fo back.mkv -i " + key), Succeeds());
    EXPECT_EQ(frame_hashes("back.mkv"), frame_hashes("in.mp4"));
  }
  EXPECT_THAT(faceveil("verify veiled.mp4 -i stranger.key -i k.key"), ExitsWith(3, "wrong key"));
  ASSERT_THAT(faceveil("keygen -o other"), Succeeds());
  EXPECT_THAT(faceveil("encrypt in.mp4 -r k.pub -r other.pub -o two.mp4"),
              ExitsWith(2, "one recipient"));
}

TEST_F(Archives, FacesAreLosslessByDefaultAndTheFormatLimitsTheCoding) {
  make_clip(1, "-pix_fmt yuv420p in.mp4");
  make_clip(1, "-pix_fmt yuv420p10le deep.mp4");
  const auto codec = [&](const std::string& arguments, std::string_view warning = "") {
    const std::string common = "encrypt --detector none --conceal 10,10,60,40 -fo veiled.mp4 ";
    EXPECT_THAT(faceveil(common + arguments), ExitsWith(0, warning));
    return first_codec("veiled.mp4");
  };
  EXPECT_EQ(codec("in.mp4 -r k.pub"), FaceCodec::Ffv1);
  EXPECT_EQ(codec("in.mp4 -r m.pub"), FaceCodec::Ffv1);
  EXPECT_EQ(codec("in.mp4 -r m.pub --faces raw"), FaceCodec::Raw);
  EXPECT_EQ(codec("in.mp4 -r k.pub --faces lossy"), FaceCodec::Jpeg);
  EXPECT_EQ(codec("deep.mp4 -r m.pub --faces lossy", "sealed lossless"), FaceCodec::Ffv1);
}

TEST_F(Archives, LossyFacesAreSmallAndGood) {
  const fs::path clip = data_path("clips/frontal_signer.mkv");
  REQUIRE_DATA(clip);
  fs::create_symlink(clip, path("in.mkv"));
  ffmpeg("-i in.mkv -c:v libx264 -preset veryfast -crf 18 plain.mp4");
  setenv("FACEVEIL_MODELS", data_path("models").c_str(), 1);
  ASSERT_THAT(faceveil("encrypt in.mkv -r m.pub -o veiled.mp4 --faces lossy"), Succeeds());
  EXPECT_LE(file_size(path("veiled.mp4")), 2 * file_size(path("plain.mp4")));

  ASSERT_THAT(faceveil("decrypt veiled.mp4 -i m.key -o back.mkv --lossless"), Succeeds());
  const std::string original = luma("in.mkv", "0,0,640,480"),
                    back = luma("back.mkv", "0,0,640,480");
  const std::vector<Region> faces = sealed_regions("veiled.mp4");
  ASSERT_GE(faces.size(), 109);
  for (const Region& face : faces) {
    std::string before, after;
    for (int row = face.y; row < face.y + face.height; ++row) {
      const std::size_t start = (face.frame * 480 + row) * 640 + face.x;
      before += original.substr(start, face.width);
      after += back.substr(start, face.width);
    }
    EXPECT_GE(psnr(before, after), 40) << "frame " << face.frame;
  }
}

TEST_F(Archives, HundredsOfFacesInAFrameComeBack) {
  make_clip(2, "-vf scale=720:480 -pix_fmt yuv420p in.mp4");
  std::string boxes = "frame,x,y,w,h,track\n";
  for (int face = 0; face < 600; ++face) {
    boxes += fmt::format("1,{},{},22,22,{}\n", face % 30 * 24, face / 30 * 24, face + 1);
  }
  write_file(path("boxes.csv"), boxes);
  for (const std::string key : {"k", "m"}) {
    ASSERT_THAT(faceveil(fmt::format("encrypt in.mp4 -r {}.pub -fo veiled.mp4 --lossless "
                                     "--detector none --regions boxes.csv",
                                     key)),
                Succeeds());
    EXPECT_THAT(faceveil(fmt::format("decrypt veiled.mp4 -i {}.key -fo back.mkv --lossless "
                                     "--sheet all.png",
                                     key))
                    .out,
                HasSubstr("600 masks"));
    EXPECT_EQ(frame_hashes("back.mkv"), frame_hashes("in.mp4"));
  }
}

TEST_F(Archives, FacesPastTheLimitAreRefusedHoweverWellTheyCode) {
  ffmpeg("-f lavfi -i color=s=1280x720:d=0.04 in.mp4");
  std::string zones;
  for (int zone = 0; zone < 37; ++zone) zones += " --conceal 0,0,1280,720";
  EXPECT_THAT(faceveil("encrypt in.mp4 -r m.pub -o veiled.mp4 --detector none" + zones),
              ExitsWith(1, "the limit is 4096 faces and 48 MiB"));
  EXPECT_FALSE(files().contains("veiled.mp4"));
}

TEST_F(Archives, SegmentsAreWholeRecordingsThatAddUp) {
  write_file(path("words.srt"), "1\n00:00:01,500 --> 00:00:02,500\nAcross\n");
  make_clip(50, "-f lavfi -i sine=d=5:r=48000 -i words.srt -c:a flac -c:s srt in.mkv");
  write_boxes(50, "10,10,20,20");
  EXPECT_THAT(encrypt_boxes("in.mkv -o part.mp4 --segment 2 --lossless").out,
              HasSubstr("3 files, part-000000.mp4 to part-000002.mp4"));
  std::vector<std::string> frames;
  std::string sound, subtitles;
  std::set<std::vector<std::uint8_t>> headers;
  for (int part = 0; part < 3; ++part) {
    const std::string name = fmt::format("part-00000{}.mp4", part);
    ASSERT_THAT(faceveil("decrypt -i k.key -fo back.mp4 --lossless " + name), Succeeds());
    EXPECT_EQ(video_facts("back.mp4", "start_time,duration"),
              part < 2 ? "0.000000,2.000000" : "0.000000,1.000000");
    for (std::string& frame : frame_hashes("back.mp4")) frames.push_back(std::move(frame));
    sound += ffmpeg("-i " + name + " -map 0:a -f s16le -");
    subtitles += ffmpeg("-i back.mp4 -c:s text -f srt -");
    const std::string file = read_file(path(name));
    const std::size_t header = file.find("FVEL", file.find("FVEL") + 1) - 1000;
    headers.emplace(&file[header], &file[header + 900]);
  }
  EXPECT_EQ(frames, frame_hashes("in.mkv"));
  EXPECT_TRUE(sound == ffmpeg("-i in.mkv -map 0:a -f s16le -"));
  EXPECT_EQ(
      subtitles,
      "1\n00:00:01,500 --> 00:00:02,000\nAcross\n\n1\n00:00:00,000 --> 00:00:00,500\nAcross\n\n");
  EXPECT_EQ(headers.size(), 3);

  EXPECT_THAT(encrypt_boxes("in.mkv -o part.mp4 --segment 2"),
              ExitsWith(1, "part-000000.mp4 exists"));
  ASSERT_THAT(encrypt_boxes("in.mkv -o p%02d.mp4 --segment 0.25 --duration 1"), Succeeds());
  EXPECT_TRUE(files().contains("p03.mp4"));
  EXPECT_FALSE(files().contains("p04.mp4"));
}

// Never remake these files: they stand for what users have stored.
TEST_F(Archives, FrozenRecordingsOpen) {
  const fs::path folder = source_path("tests/apps/frozen");
  for (const Scheme scheme : kSchemes) {
    const std::string stem = (folder / name(scheme)).string();
    fs::copy(stem + ".mp4", path("old.mp4"), fs::copy_options::overwrite_existing);
    fs::copy(source_path(fmt::format("tests/host/frozen/{}.secret", name(scheme))), path("old.key"),
             fs::copy_options::overwrite_existing);
    ASSERT_THAT(faceveil("decrypt old.mp4 -i old.key -fo back.mkv --lossless"), Succeeds());
    fs::copy(folder / "source.mkv", path("source.mkv"), fs::copy_options::overwrite_existing);
    if (scheme == Scheme::NewHope2048) {  // which has lossy faces
      EXPECT_GT(psnr(luma("back.mkv", "16,8,32,32"), luma("source.mkv", "16,8,32,32")), 40);
    } else {
      EXPECT_EQ(frame_hashes("back.mkv"), frame_hashes("source.mkv")) << name(scheme);
    }
  }
}

}  // namespace
}  // namespace faceveil::test
