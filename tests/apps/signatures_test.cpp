// What `verify --signer` makes of recordings that were copied, cut or altered.

#include "host/recording/layout.hpp"
#include "pipeline/io/boxes.hpp"
#include "tests/apps/recording_editor.hpp"
#include "tests/apps/signed_workspace.hpp"

namespace faceveil::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

// signed.mp4 has 70 frames at 10 a second, with sound. Frames 20, 40, 60 and 69 have statements.
class Signatures : public SignedWorkspace {
 protected:
  using Samples = std::vector<RecordingEditor::Sample>;

  void SetUp() override {
    make_clip(70, "-f lavfi -i sine=d=7:r=8000 in.mp4");
    ASSERT_THAT(sign("in.mp4 -o signed.mp4"), Succeeds());
  }

  Outcome check_edited(const std::function<void(RecordingEditor&)>& change) const {
    RecordingEditor recording(path("signed.mp4"));
    change(recording);
    recording.save(path("edited.mp4"));
    return check("edited.mp4");
  }
  Outcome check_copy(const std::string& options) const {
    ffmpeg("-i signed.mp4 " + options + " copy.mp4");
    return check("copy.mp4");
  }
  // Changes the byte that lies so far after the first such text.
  Outcome check_with_byte(const std::string& box, std::size_t offset) const {
    std::string file = read_file(path("signed.mp4"));
    file.at(file.find(box) + offset) ^= 1;
    write_file(path("edited.mp4"), file);
    return check("edited.mp4");
  }

  static std::string big(std::uint32_t value) {
    return {static_cast<char>(value >> 24), static_cast<char>(value >> 16),
            static_cast<char>(value >> 8), static_cast<char>(value)};
  }
  static std::string box(const std::string& type, const std::string& contents) {
    return big(contents.size() + 8) + type + contents;
  }
  // The boxes, with the contents of the first on that path changed.
  static std::string changed(const std::string& boxes, const std::string& route,
                             const std::function<std::string(std::string)>& change) {
    if (route.empty()) return change(boxes);
    const std::string_view old = av::box_at(boxes, route.substr(0, 4));
    return std::string(boxes).replace(
        old.data() - boxes.data() - 8, old.size() + 8,
        box(route.substr(0, 4),
            changed(std::string(old), std::string(av::after(route, 5)), change)));
  }
  // Of a plain copy, whose moov box comes last.
  Outcome check_with_boxes(const std::string& route,
                           const std::function<std::string(std::string)>& change) const {
    ffmpeg("-i signed.mp4 -map 0 -c copy copy.mp4");
    write_file(path("edited.mp4"), changed(read_file(path("copy.mp4")), route, change));
    return check("edited.mp4");
  }

  static void strip_statement(std::vector<std::uint8_t>& packet) {
    packet.erase(packet.end() - 32 - std::ssize(host::statement_in(packet, parse_packet(packet))),
                 packet.end() - 32);
    packet[offsetof(host::FrameFields, flags)] &= ~host::FrameFields::kStatement;
  }
};

TEST_F(Signatures, SayWhoSignedAndWhatWasNotChecked) {
  const Outcome outcome = check("signed.mp4");
  EXPECT_THAT(outcome, Succeeds());
  EXPECT_THAT(outcome.out, HasSubstr("frames 0 to 69, signed by the key " +
                                     VerifyingKey::load(path("cam.pub")).fingerprint()));
  EXPECT_THAT(outcome.out, HasSubstr("not checked: the sealed faces"));
  EXPECT_THAT(check("signed.mp4 -i m.key").out, testing::Not(HasSubstr("not checked")));
  EXPECT_THAT(faceveil("verify signed.mp4 -i m.key").out, HasSubstr("not checked: who made it"));
  EXPECT_THAT(faceveil("verify signed.mp4"), ExitsWith(2, "--signer"));

  ASSERT_THAT(faceveil("keygen --scheme mldsa44 -o other"), Succeeds());
  EXPECT_THAT(faceveil("verify signed.mp4 --signer other.pub"), ExitsWith(3, "is no --signer"));
  EXPECT_THAT(check("signed.mp4 --signer other.pub"), Succeeds());
  EXPECT_THAT(faceveil("verify signed.mp4 --signer m.pub"), ExitsWith(1, "m.pub"));
  EXPECT_THAT(faceveil("encrypt in.mp4 -r cam.pub -o x.mp4"), ExitsWith(1, "cam.pub"));
}

TEST_F(Signatures, SurviveAStreamCopy) {
  for (const std::string options :
       {"", "-movflags faststart", "-use_editlist 0", "-movflags frag_keyframe+empty_moov"})
    EXPECT_THAT(check_copy("-map 0 -c copy " + options), Succeeds()) << options;
  EXPECT_THAT(check_edited([](RecordingEditor&) {}), Succeeds());
  EXPECT_THAT(shell("faceveil verify - --signer cam.pub -i m.key < <(cat signed.mp4)"), Succeeds());
}

TEST_F(Signatures, CatchAnyChangeToTheSamplesOfAnyTrack) {
  const std::function<void(Samples&)> changes[] = {
      // In a packet of faces, that is the track's number.
      [](Samples& all) { all[25].bytes[std::min<std::size_t>(64, all[25].bytes.size() - 1)] ^= 1; },
      [](Samples& all) { all.erase(all.begin() + 25); },
      [](Samples& all) { all.erase(all.begin() + 1); },
      [](Samples& all) { all.erase(all.end() - 2); },
      [](Samples& all) { all[25].bytes = all[24].bytes; },
      [](Samples& all) { std::swap(all[25].bytes, all[26].bytes); },
      [](Samples& all) {
        const std::int64_t half = (all[26].dts - all[25].dts) / 2;
        all[25].pts += half;
        all[25].dts += half;
      },
      [](Samples& all) {
        const std::int64_t step = 9 * (all[2].dts - all[1].dts);
        all.push_back({all.back().bytes, all.back().pts + step, all.back().dts + step, true});
      }};
  for (const auto track :
       {&RecordingEditor::pictures, &RecordingEditor::sound, &RecordingEditor::faces}) {
    for (int number = 0; const auto& change : changes) {
      EXPECT_THAT(check_edited([&](RecordingEditor& recording) { change(recording.*track); }),
                  ExitsWith(3, "edited.mp4"))
          << "change " << number;
      ++number;
    }
  }
}

TEST_F(Signatures, CatchAnyChangeToTheTracks) {
  for (const char* options :
       {"-map 0 -c copy -metadata:s:v rotate=180", "-map 0 -c copy -aspect 3",
        "-map 0 -c copy -bsf:v h264_metadata=crop_left=16",
        "-map 0 -c copy -c:v libx264 -vf drawbox=50:30:9:9", "-map 0 -c copy -c:a aac -af volume=0",
        "-map 0 -map 0:a -c copy", "-map 0:v -map 0:d -c copy",
        "-itsoffset 0.5 -i signed.mp4 -map 0:v -map 1:a -map 0:d -c copy"}) {
    EXPECT_THAT(check_copy(options), ExitsWith(3, "not as it was signed")) << options;
  }
  EXPECT_THAT(check_with_byte("avcC", 7), ExitsWith(3, "parameters"));
  EXPECT_THAT(check_with_byte("mp4a", 29), ExitsWith(3, "parameters"));
}

TEST_F(Signatures, CatchBoxesThatChangeWhatIsShown) {
  const auto adding = [](const std::string& more) {
    return [more](const std::string& old) { return old + more; };
  };
  const auto edit = [](std::uint32_t milliseconds, std::uint32_t start) {
    return big(milliseconds) + big(start) + big(0x10000);
  };
  const std::string stretch = box("pasp", big(3) + big(1)), picture = "moov/trak/mdia/minf/stbl";
  EXPECT_THAT(check_with_boxes(picture, adding("")), Succeeds());
  EXPECT_THAT(check_with_boxes(picture, adding(stretch)), ExitsWith(3, "no plain MP4"));
  EXPECT_THAT(check_with_boxes("moov/trak", adding(box("udta", stretch))),
              ExitsWith(3, "no plain MP4"));
  EXPECT_THAT(check_with_boxes(picture + "/stsd", adding(box("tmcd", big(0) + big(1)))),
              ExitsWith(3, "no plain MP4"));
  EXPECT_THAT(check_with_boxes("moov/trak/edts", [](const std::string& old) { return old + old; }),
              ExitsWith(3, "no plain MP4"));

  // A copy starts with a pause for the sound's delay, and then shows all.
  const auto editing = [&](std::uint32_t hidden_seconds, std::uint32_t length) {
    return check_with_boxes("moov/trak/edts/elst", [&](const std::string& old) {
      const std::uint32_t timescale = std::stoul(video_facts("copy.mp4", "time_base").substr(2));
      return old.substr(0, 8) + edit(av::number_at(old, 8, 4) + 1000 * hidden_seconds, -1) +
             edit(length, av::number_at(old, 24, 4) + timescale * hidden_seconds);
    });
  };
  EXPECT_THAT(editing(0, 7000), Succeeds());
  EXPECT_THAT(editing(5, 2000), ExitsWith(4, "only frames 50 to 69 are signed"));
  EXPECT_THAT(editing(0, 0), ExitsWith(4, "signed"));
}

TEST_F(Signatures, VouchForNoPictureAfterUnsignedParameters) {
  const auto trimmed = [&](const std::vector<std::uint8_t>& unit) {
    return check_edited([&](RecordingEditor& recording) {
      for (Samples* track : {&recording.pictures, &recording.faces})
        track->erase(track->begin(), track->begin() + 19);
      std::vector<std::uint8_t>& first = recording.pictures.front().bytes;
      first.insert(first.begin(), unit.begin(), unit.end());
    });
  };
  EXPECT_THAT(trimmed({}), ExitsWith(4, "only frames 20 to 69"));
  EXPECT_THAT(trimmed({0, 0, 0, 2, 0x68, 0xCE}), ExitsWith(4, "no frame is signed"));
}

TEST_F(Signatures, CannotBeStrippedQuietly) {
  for (const std::vector<int>& frames : {std::vector{20}, {40}, {69}, {60, 69}, {20, 40, 60, 69}}) {
    EXPECT_THAT(check_edited([&](RecordingEditor& recording) {
                  for (const int frame : frames) strip_statement(recording.faces[frame].bytes);
                }),
                ExitsWith(3, "stripped"));
  }
  ASSERT_THAT(faceveil("encrypt in.mp4 -r m.pub --detector none -o plain.mp4"), Succeeds());
  EXPECT_THAT(check("plain.mp4"), ExitsWith(3, "not signed"));
  EXPECT_THAT(check_copy("-c copy"), ExitsWith(3, "no signature"));
}

TEST_F(Signatures, VouchForWhatATrimLeaves) {
  ffmpeg("-i signed.mp4 -t 5 -map 0 -c copy head.mp4");
  EXPECT_EQ(authentic("head.mp4", 4), "0-39");
  EXPECT_THAT(check("head.mp4").out, HasSubstr("unsigned: the other 9"));
  ffmpeg("-ss 2.5 -i signed.mp4 -map 0 -c copy tail.mp4");
  EXPECT_EQ(authentic("tail.mp4", 4), fmt::format("{}-69", 70 - frame_times("tail.mp4").size()));
  ffmpeg("-itsoffset 3 -i in.mp4 -i in.mp4 -map 0:v -map 1:a -c copy late.mkv");
  ASSERT_THAT(sign("late.mkv -o late.mp4"), Succeeds());
  ffmpeg("-ss 1 -i late.mp4 -map 0 -c copy shorter.mp4");
  EXPECT_THAT(check("shorter.mp4"), ExitsWith(4, "are signed"));
}

TEST_F(Signatures, VouchForWhatAKilledRunLeaves) {
  ffmpeg("-i in.mp4 -c copy in.ts");
  shell(R"(mkfifo feed; exec 3<>feed; cat in.ts >&3 &
           faceveil encrypt feed -r m.pub --sign cam.key --detector none -o killed.mp4 & run=$!
           await eval 'faceveil verify killed.mp4 --signer cam.pub | grep -q "frames 0 to"'
           kill -9 $run)");
  // Frames 20, 40 and 60 bring signatures. Sound that the pipe gave too late for one is unsigned,
  // and so are its frames.
  EXPECT_THAT(authentic("killed.mp4", 4), testing::MatchesRegex("0-[135][5-9]"));
}

TEST_F(Signatures, CoverSubtitlesChaptersAndOtherCodecs) {
  write_file(
      path("cues.srt"),
      "1\n00:00:01,000 --> 00:00:02,000\nfirst words\n\n2\n00:00:04,500 --> 00:00:05,000\nlast\n");
  write_file(path("parts.txt"), ";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/1\nSTART=0\nEND=3\ntitle=a\n");
  ffmpeg(
      "-i in.mp4 -i cues.srt -i parts.txt -map 0 -map 0:a -map 1 -map_metadata 2 -c:v copy -c:a:0 "
      "libopus -c:a:1 ac3 -ar 48000 rich.mkv");
  ASSERT_THAT(sign("rich.mkv -fo signed.mp4 --encoder libx265 --preset ultrafast"), Succeeds());
  EXPECT_EQ(authentic("signed.mp4 -i m.key"), "0-69");
  EXPECT_THAT(check_copy("-map 0 -c copy"), Succeeds());
  EXPECT_THAT(check_with_byte("first words", 0), ExitsWith(3, "a subtitle"));
  EXPECT_THAT(shell("cat signed.mp4 | faceveil reseal - -i m.key -r k.pub -o - | faceveil verify - "
                    "--signer cam.pub -i k.key"),
              Succeeds());
}

TEST_F(Signatures, ChainTheSegmentsOfAFolder) {
  fs::create_directory(path("day"));
  ASSERT_THAT(sign("in.mp4 --segment 2 -o day/a.mp4"), Succeeds());
  ASSERT_THAT(sign("in.mp4 --segment 2 -o again.mp4"), Succeeds());
  EXPECT_THAT(check("day").out, testing::ContainsRegex("A chain of 4 segments.*unbroken"));
  const std::pair<std::string, std::string> faults[] = {
      {"rm a-000000.mp4", "segment 0 is missing"},
      {"rm a-00000[12].mp4", "segments 1 to 2 are missing"},
      {"rm a-000003.mp4", "segment 3 is missing"},
      {"cp a-000001.mp4 b.mp4", "the same segment"},
      {"mv a-000001.mp4 b; mv a-000002.mp4 a-000001.mp4; mv b a-000002.mp4", "has the name"},
      {"cp ../again-000001.mp4 a-000001.mp4", "segment 1 is missing"},
      {"rm a-000001.mp4; echo hello > notes.txt", "segment 1 is missing"},
      {"ffmpeg -y -i ../day/a-000001.mp4 -t 1 -map 0 -c copy a-000001.mp4",
       "segment 1 is missing"}};
  for (const auto& [change, fault] : faults) {
    EXPECT_THAT(shell("rm -rf bad; cp -r day bad; (cd bad; " + change +
                      "); faceveil verify bad --signer cam.pub"),
                ExitsWith(3, fault));
  }
  ASSERT_THAT(faceveil("reseal day -i m.key -r k.pub -o rotated"), Succeeds());
  fs::rename(path("rotated/a-000001.mp4"), path("rotated/b.mp4"));
  EXPECT_THAT(check("rotated -i k.key").out,
              testing::ContainsRegex("unbroken\n.*b.mp4 was written under another name"));
}

using SignedPhotos = SignedWorkspace;

TEST_F(SignedPhotos, MustStayAsTheyAre) {
  make_clip(1, "in.jpg");
  for (const std::string name : {"signed.jpg", "signed.png"}) {
    ASSERT_THAT(sign("in.jpg -o " + name), Succeeds());
    EXPECT_EQ(authentic(name + " -i m.key"), "0-0");
    const std::string file = read_file(path(name));
    for (const std::size_t at : {std::size_t{36}, file.find("FVSEALED") + 84, file.size() - 5}) {
      std::string changed = file;
      changed[at] ^= 1;
      write_file(path("changed" + name), changed);
      EXPECT_THAT(check("changed" + name), ExitsWith(3, name)) << at;
    }
  }
  EXPECT_THAT(check("in.jpg"), ExitsWith(3, "not signed"));
}

// Never remake these files: they stand for what users have stored.
TEST_F(Signatures, FrozenOnesStayValid) {
  fs::copy(source_path("tests/apps/frozen/signed"), path("old"), fs::copy_options::recursive);
  for (const std::string scheme : {"mlkem768", "newhope1024"})
    fs::copy(source_path("tests/host/frozen/" + scheme + ".secret"), path(scheme));
  const std::string keys = " --signer old/camera.pub -i mlkem768 -i newhope1024";
  EXPECT_EQ(authentic("old/signed.mp4" + keys), "0-11");
  EXPECT_EQ(authentic("old/signed.jpg" + keys), "0-0");
  EXPECT_THAT(check("old/grant.mp4" + keys).out, HasSubstr("13 masks withheld, and 1 derived"));
  const std::string chain = "old/segments --signer old/authority.pub";
  EXPECT_THAT(check(chain).out,
              testing::AllOf(HasSubstr("the device 'gate'"), HasSubstr("unbroken"),
                             HasSubstr("from 2026-12-31T")));
  EXPECT_THAT(faceveil("decrypt old/segments/gate-000000.mp4 -i mlkem768 -o x.mp4 --to 02:47:34"),
              ExitsWith(1, "needs its date"));
  EXPECT_THAT(check(chain + " --revocations old/revoked.list"), ExitsWith(3, "revoked"));
}

}  // namespace
}  // namespace faceveil::test
