// The kinds of file that people bring.

#include <fmt/format.h>

#include "tests/apps/workspace.hpp"

namespace faceveil::test {
namespace {

using testing::DoubleNear;
using testing::HasSubstr;
using testing::Not;
using testing::Pointwise;

class Inputs : public Workspace {
 protected:
  // Leaves veiled.mp4 and back.mp4, and returns what encrypt said.
  std::string round_trip(const std::string& input, const std::string& options = "") const {
    write_boxes(1, "11,13,31,21");
    const Outcome encrypted = encrypt_boxes(input + " -fo veiled.mp4 " + options);
    EXPECT_THAT(encrypted, Succeeds());
    EXPECT_THAT(faceveil("decrypt veiled.mp4 -i k.key -fo back.mp4 " + options), Succeeds());
    return encrypted.err;
  }

  std::string codecs(const std::string& file) const {
    return ffprobe("-show_entries stream=codec_name " + file);
  }
};

struct Format {
  std::string name, making;
  std::string compared_as = "null";  // a filter, where Matroska holds another layout
};

void PrintTo(const Format& format, std::ostream* stream) { *stream << format.name; }

class PixelFormat : public Inputs, public testing::WithParamInterface<Format> {};

TEST_P(PixelFormat, IsRestoredExactlyFromLosslessFaces) {
  make_clip(3, GetParam().making + " in.nut");
  write_boxes(3, "51,21,44,42");
  ASSERT_THAT(encrypt_boxes("in.nut -o raw.mp4 --lossless --faces raw"), Succeeds());
  ASSERT_THAT(encrypt_boxes("in.nut -o veiled.mp4 --lossless --faces lossless"), Succeeds());
  EXPECT_LT(file_size(path("veiled.mp4")), file_size(path("raw.mp4")) * 9 / 10);
  ASSERT_THAT(faceveil("decrypt veiled.mp4 -i k.key -o back.mkv --lossless"), Succeeds());
  EXPECT_EQ(frame_hashes("back.mkv", GetParam().compared_as),
            frame_hashes("in.nut", GetParam().compared_as));
}

TEST_P(PixelFormat, IsRestoredExactly) {
  make_clip(3, GetParam().making + " in.nut");
  write_boxes(3, "51,21,44,42");
  ASSERT_THAT(encrypt_boxes("in.nut -o veiled.mp4 --lossless --mask noise"), Succeeds());
  ASSERT_THAT(faceveil("decrypt veiled.mp4 -i k.key -o back.mkv --lossless"), Succeeds());
  EXPECT_EQ(frame_hashes("back.mkv", GetParam().compared_as),
            frame_hashes("in.nut", GetParam().compared_as));
}

INSTANTIATE_TEST_SUITE_P(
    Each, PixelFormat,
    testing::Values(Format{"odd_size", "-vf scale=95:63 -c:v ffv1"},
                    Format{"ten_bits", "-pix_fmt yuv420p10le -c:v ffv1"},
                    Format{"yuv444", "-pix_fmt yuv444p -c:v ffv1"},
                    Format{"full_range", "-pix_fmt yuvj422p -c:v mjpeg"},
                    Format{"grey", "-pix_fmt gray -c:v ffv1"},
                    Format{"packed_yuv", "-pix_fmt yuyv422 -c:v rawvideo", "format=yuv422p"},
                    Format{"rgb", "-pix_fmt rgb24 -c:v png", "format=rgb24"},
                    Format{"palette", "-pix_fmt pal8 -c:v png", "format=rgb24"}),
    testing::PrintToStringParamName());

TEST_F(Inputs, AnOddSizeIsPaddedForPlayersAndComesBack) {
  make_clip(3, "-vf scale=95:63 -c:v ffv1 in.mkv");
  round_trip("in.mkv");
  EXPECT_EQ(video_facts("veiled.mp4", "width,height,pix_fmt"), "96,64,yuv420p");
  EXPECT_EQ(video_facts("back.mp4", "width,height"), "95,63");
}

TEST_F(Inputs, ColourDepthAndAspectAreKept) {
  make_clip(
      3,
      "-vf setsar=4/3,scale=out_range=pc -pix_fmt yuv420p10le -color_range pc -colorspace bt2020nc "
      "-color_primaries bt2020 -color_trc smpte2084 in.mp4");
  round_trip("in.mp4");
  const std::string facts =
      "sample_aspect_ratio,pix_fmt,color_range,color_space,color_transfer,color_primaries";
  EXPECT_EQ(video_facts("veiled.mp4", facts), video_facts("in.mp4", facts));
  EXPECT_EQ(video_facts("back.mp4", facts), video_facts("in.mp4", facts));
}

TEST_F(Inputs, ARotatedVideoIsSearchedAndListedUpright) {
  // Stored turned anticlockwise, with the matrix by which a phone says to turn it back.
  ffmpeg("-i sample.mp4 -frames:v 2 -an -vf crop=320:360:0:0,transpose=cclock in.mp4");
  std::string file = read_file(path("in.mp4"));
  file.replace(file.rfind("tkhd") + 44, 20,
               std::string_view("\0\0\0\0\0\1\0\0\0\0\0\0\xFF\xFF\0\0\0\0\0\0", 20));
  write_file(path("in.mp4"), file);

  ASSERT_THAT(faceveil("encrypt in.mp4 -r k.pub -o veiled.mp4 --lossless --detector haar"),
              Succeeds());
  const std::string face = "-i veiled.mp4 -vf crop=80:90:140:140,extractplanes=y -f rawvideo -";
  EXPECT_EQ(ffmpeg(face), std::string(2 * 80 * 90, 16));
  for (const std::string output : {"back.mp4", "back.mkv"}) {
    ASSERT_THAT(faceveil("decrypt veiled.mp4 -i k.key --lossless -o " + output), Succeeds());
    EXPECT_EQ(frame_hashes(output), frame_hashes("in.mp4")) << output;
  }

  write_file(path("boxes.csv"), faceveil("inspect veiled.mp4 --regions").out);
  ASSERT_THAT(encrypt_boxes("in.mp4 -o again.mp4 --lossless"), Succeeds());
  EXPECT_EQ(frame_hashes("again.mp4"), frame_hashes("veiled.mp4"));
  write_boxes(1, "2,330,20,30");
  ASSERT_THAT(encrypt_boxes("in.mp4 -o given.mp4 --lossless"), Succeeds());
  EXPECT_EQ(ffmpeg("-i given.mp4 -frames:v 1 -vf crop=20:30:2:330,extractplanes=y -f rawvideo -"),
            std::string(20 * 30, 16));
}

TEST_F(Inputs, AVariableRateKeepsItsTimes) {
  make_clip(80, "-vf select=lt(n\\,12)+not(mod(n\\,7)) -fps_mode vfr -bf 0 in.mp4");
  round_trip("in.mp4");
  EXPECT_THAT(frame_times("veiled.mp4"), Pointwise(DoubleNear(1e-4), frame_times("in.mp4")));
  EXPECT_THAT(frame_times("back.mp4"), Pointwise(DoubleNear(1e-4), frame_times("in.mp4")));
  EXPECT_EQ(video_facts("veiled.mp4", "duration"), video_facts("in.mp4", "duration"));
  EXPECT_EQ(ffprobe("-show_entries format=duration back.mp4"),
            ffprobe("-show_entries format=duration in.mp4"));
}

TEST_F(Inputs, RepeatedTimestampsLoseNoFrame) {
  make_clip(10, "-bf 0 -bsf:v setts=ts=if(eq(N\\,5)\\,PREV_OUTPTS\\,PTS) in.mkv");
  ASSERT_EQ(frame_times("in.mkv")[5], frame_times("in.mkv")[4]);
  round_trip("in.mkv", "--lossless");
  EXPECT_EQ(frame_hashes("back.mp4"), frame_hashes("in.mkv"));
  EXPECT_EQ(video_facts("back.mp4", "duration"), "1.000000");
}

TEST_F(Inputs, AChangeOfSizeIsScaled) {
  make_clip(5, "large.h264");
  make_clip(5, "-vf scale=48:32 small.h264");
  write_file(path("in.h264"), read_file(path("large.h264")) + read_file(path("small.h264")));
  write_boxes(10, "4,4,20,20");
  ASSERT_THAT(encrypt_boxes("in.h264 -o veiled.mp4"), ExitsWith(0, "becomes 48x32 at frame 5"));
  ASSERT_THAT(faceveil("decrypt veiled.mp4 -i k.key -o back.mp4"), Succeeds());
  EXPECT_EQ(video_facts("back.mp4", "width,height,nb_frames"), "96,64,10");
}

TEST_F(Inputs, WhateverElseCouldShowAFaceOrAPlaceIsDropped) {
  make_clip(1, "cover.png");
  make_clip(10,
            "-i cover.png -map 0 -map 0 -map 1 -c:v:2 copy -disposition:v:2 attached_pic "
            "-metadata location=+48.8584+002.2945/ -metadata title=Alice whole.mp4");
  const std::string warnings = round_trip("whole.mp4");
  EXPECT_THAT(warnings, HasSubstr("stream 1 (video) is dropped"));
  EXPECT_THAT(warnings, HasSubstr("(cover picture) is dropped"));
  EXPECT_THAT(warnings, HasSubstr("its location is dropped"));
  EXPECT_EQ(codecs("veiled.mp4"), "h264\nbin_data\n");
  EXPECT_THAT(ffprobe("-show_entries format_tags veiled.mp4"),
              Not(testing::ContainsRegex("48.85|Alice")));

  ASSERT_THAT(encrypt_boxes("whole.mp4 -fo veiled.mp4 --keep-location"), Succeeds());
  ASSERT_THAT(faceveil("decrypt veiled.mp4 -i k.key -fo back.mp4"), Succeeds());
  EXPECT_EQ(ffprobe("-show_entries format_tags=location back.mp4"), "+48.8584+002.2945/\n");

  ffmpeg("-ss 0.4 -i whole.mp4 -map 0:v:0 -c copy hidden.mp4");
  EXPECT_THAT(round_trip("hidden.mp4"), HasSubstr("edit list hides"));
  EXPECT_EQ(ffprobe("-ignore_editlist 1 -count_packets -select_streams v -show_entries "
                    "stream=nb_read_packets veiled.mp4"),
            "6\n");
}

TEST_F(Inputs, SoundIsCopiedOrConvertedAndStaysInStep) {
  make_clip(20,
            "-itsoffset 0.5 -f lavfi -i sine=d=1:r=8000 -f lavfi -i sine=d=2 -map 1 -map 0 -map 2 "
            "-c:a:0 pcm_alaw -c:a:1 ac3 -metadata:s:a:1 language=fra in.mkv");
  EXPECT_THAT(round_trip("in.mkv"), HasSubstr("(pcm_alaw) is converted to AAC"));
  EXPECT_EQ(codecs("back.mp4"), "h264\naac\nac3\n");
  EXPECT_EQ(ffprobe("-select_streams a:1 -show_entries stream_tags=language back.mp4"), "fra\n");
  const std::string samples = ffmpeg(
      "-i back.mp4 -map 0:a:0 -ar 8000 -af "
      "aresample=first_pts=0:min_comp=0.001:min_hard_comp=0.001 -f u8 "
      "-");
  const std::string_view silence = "\x7D\x7E\x7F\x80\x81\x82\x83";
  EXPECT_NEAR(samples.find_first_not_of(silence) / 8000.0, 0.5, 0.03);
  EXPECT_NEAR(samples.find_last_not_of(silence) / 8000.0, 1.5, 0.03);
}

TEST_F(Inputs, SubtitlesAndChaptersKeepTheirTimes) {
  const auto cues = [](std::initializer_list<std::string_view> list) {
    std::string text;
    int number = 0;
    for (std::string_view cue : list) text += fmt::format("{}\n{}\n\n", ++number, cue);
    return text;
  };
  write_file(path("words.srt"),
             cues({"00:00:00,200 --> 00:00:01,200\nCafé, s'il vous plaît",
                   "00:00:04,500 --> 00:00:06,500\nOne", "00:00:05,000 --> 00:00:05,500\nTwo",
                   "00:00:07,000 --> 00:00:08,000\nEnd"}));
  write_file(path("parts.txt"),
             ";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/10\nSTART=0\nEND=35\ntitle=First\n"
             "[CHAPTER]\nTIMEBASE=1/10\nSTART=35\nEND=80\ntitle=Second\n");
  make_clip(80,
            "-i words.srt -i parts.txt -map_chapters 2 -metadata:s:s language=fra -c:s srt in.mkv");
  EXPECT_THAT(round_trip("in.mkv"), Not(HasSubstr("warning")));
  ASSERT_THAT(shell("cat veiled.mp4 | faceveil decrypt - -i k.key -o back.mkv"), Succeeds());

  const std::string chapters = "-show_entries chapter=start_time,end_time:chapter_tags=title ";
  EXPECT_EQ(ffprobe(chapters + "veiled.mp4"), ffprobe(chapters + "in.mkv"));
  EXPECT_EQ(ffprobe(chapters + "back.mp4"), ffprobe(chapters + "in.mkv"));
  for (const std::string file : {"back.mp4", "back.mkv"}) {
    std::string text = ffmpeg("-i " + file + " -c:s text -f srt -");
    std::erase(text, '\r');
    EXPECT_EQ(text,
              cues({"00:00:00,200 --> 00:00:01,200\nCafé, s'il vous plaît",
                    "00:00:04,500 --> 00:00:05,000\nOne", "00:00:05,000 --> 00:00:05,500\nOne\nTwo",
                    "00:00:05,500 --> 00:00:06,500\nOne", "00:00:07,000 --> 00:00:08,000\nEnd"}))
        << file;
    EXPECT_EQ(ffprobe("-select_streams s -show_entries stream_tags=language " + file), "fra\n");
  }
}

TEST_F(Inputs, AStillComesBackAsAPicture) {
  make_clip(1, "-vf scale=95:63 -pix_fmt rgb24 in.png");
  write_boxes(1, "11,13,31,21");
  ASSERT_THAT(encrypt_boxes("in.png -o veiled.mp4 --lossless"), Succeeds());
  for (const std::string name : {"a.png", "a.TIF", "a.bmp", "a.webp"}) {
    ASSERT_THAT(faceveil("decrypt veiled.mp4 -i k.key --lossless -o " + name), Succeeds());
    EXPECT_EQ(frame_hashes(name, "format=rgb24"), frame_hashes("in.png")) << name;
  }
  ASSERT_THAT(faceveil("decrypt veiled.mp4 -i k.key -o a.jpg"), Succeeds());
  const std::string rgb = " -pix_fmt rgb24 -f rawvideo -";
  EXPECT_GT(psnr(ffmpeg("-i a.jpg" + rgb), ffmpeg("-i in.png" + rgb)), 36);

  make_clip(2, "two.mp4");
  ASSERT_THAT(encrypt_boxes("two.mp4 -fo veiled.mp4"), Succeeds());
  EXPECT_THAT(faceveil("decrypt veiled.mp4 -i k.key -o b.png"), ExitsWith(2, "one frame"));
  EXPECT_FALSE(files().contains("b.png"));
}

TEST_F(Inputs, AacFromATransportStreamIsCopied) {
  make_clip(10, "-f lavfi -i sine=d=1 -c:v libx264 -c:a aac in.ts");
  round_trip("in.ts");
  const std::string sound = " -map 0:a -c copy -bsf:a aac_adtstoasc -f md5 -";
  EXPECT_EQ(ffmpeg("-i back.mp4" + sound), ffmpeg("-i in.ts" + sound));
  EXPECT_GE(ffmpeg("-xerror -i veiled.mp4 -map 0:a -f u8 -").size(), 44'100);
}

TEST_F(Inputs, OddNamesAreFileNames) {
  make_clip(2, "in.mp4");
  write_boxes(1, "0,0,8,8");
  for (const std::string name :
       {"take:2.mp4", "-x.mp4", "concat:in.mp4", "%03d.mp4", "caf\xE9.MP4"}) {
    std::filesystem::rename(path("in.mp4"), path(name));
    EXPECT_THAT(encrypt_boxes("--json -fo out:1.mp4 -- " + name), Succeeds());
    std::filesystem::rename(path(name), path("in.mp4"));
  }
  EXPECT_THAT(faceveil("verify out:1.mp4 -i k.key"), Succeeds());
}

// Opening is refused whatever the protocol, so a list of local files shows it.
TEST_F(Inputs, APlaylistOpensNothing) {
  make_clip(5, "part.ts");
  write_file(path("list.m3u8"),
             "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:0.5,\npart.ts\n#EXT-X-ENDLIST\n");
  write_file(path("list.mp4"), "ffconcat version 1.0\nfile part.ts\n");
  for (const std::string list : {"list.m3u8", "list.mp4"}) {
    ASSERT_EQ(frame_hashes(list).size(), 5);
    EXPECT_THAT(faceveil("encrypt -r k.pub -o out.mp4 " + list), ExitsWith(1, list));
  }
}

TEST_F(Inputs, UnreadableInputIsNamedWithItsCause) {
  write_file(path("empty.mp4"), "");
  write_file(path("text.mp4"), "This is text, not a video.");
  ffmpeg("-i sample.mp4 -vn -c copy sound.mp4");
  ffmpeg("-f lavfi -i color=s=8200x16:d=0.04 wide.mp4");
  const std::set<std::string> before = files();
  const std::pair<std::string, std::string> cases[] = {
      {"absent.mp4", "absent.mp4: No such file"}, {"empty.mp4", "empty.mp4 is empty"},
      {"text.mp4", "text.mp4 is not a video"},    {"sound.mp4", "sound.mp4 has no video"},
      {"wide.mp4", "the limit is 8192x8192"},     {"-", "the standard input is empty"}};
  for (const auto& [input, message] : cases) {
    EXPECT_THAT(faceveil("encrypt -r k.pub -o out.mp4 " + input), ExitsWith(1, message));
    EXPECT_THAT(faceveil("decrypt -i k.key -o out.mp4 " + input), ExitsWith(1, message));
  }
  EXPECT_EQ(files(), before);
}

TEST_F(Inputs, ATiffThatAVideoWouldNotHoldWholeIsRefused) {
  make_clip(1, "-pix_fmt rgb24 plain.tif");
  ASSERT_THAT(run({"tiffcp"}, "plain.tif plain.tif in.tif"), Succeeds());
  EXPECT_THAT(faceveil("encrypt in.tif -r m.pub -o out.mp4 --detector none"),
              ExitsWith(1, "has several pages"));
  EXPECT_FALSE(files().contains("out.mp4"));
  // A second picture that is marked as a reduced copy is no page.
  ASSERT_THAT(run({"tiffset"}, "-d 1 -s 254 1 in.tif"), Succeeds());
  EXPECT_THAT(faceveil("encrypt in.tif -r m.pub -o out.mp4 --detector none"), Succeeds());
  ASSERT_THAT(run({"tiffset"}, "-d 0 -s 254 1 in.tif"), Succeeds());
  EXPECT_THAT(faceveil("encrypt in.tif -r m.pub -fo out.mp4 --detector none"),
              ExitsWith(1, "raw file"));
}

TEST_F(Inputs, ATruncatedSourceIsPartial) {
  write_boxes(1, "0,0,8,8");
  for (const std::string name : {"in.mp4", "in.mkv", "in.ts", "in.avi"}) {
    make_clip(40, "-c:v libx264 -movflags faststart " + name);
    std::filesystem::resize_file(path(name), std::filesystem::file_size(path(name)) * 7 / 10 | 1);
    EXPECT_THAT(encrypt_boxes(name + " -fo veiled.mp4"), ExitsWith(4, "cut short")) << name;
    EXPECT_THAT(faceveil("verify veiled.mp4 -i k.key"), Succeeds()) << name;
  }
}

}  // namespace
}  // namespace faceveil::test
