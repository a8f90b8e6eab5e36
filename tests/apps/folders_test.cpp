// Whole folders, and runs that are taken up again.

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "tests/apps/workspace.hpp"

namespace faceveil::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

class Folders : public Workspace {
 protected:
  Folders() {
    fs::create_directories(path("in/day/.cache"));
    make_clip(40, "in/a.mp4");
    make_clip(3, "in/a.mkv");
    make_clip(1, "in/day/photo.png");
    write_file(path("in/day/.cache/thumb"), "x");
    write_file(path("in/.DS_Store"), "x");
    fs::copy(path("m.key"), path("in/m.key"));
    fs::create_directory_symlink("..", path("in/day/up"));
  }

  Outcome encrypt(const std::string& more) const {
    return faceveil("encrypt in -r m.pub --detector none --conceal 8,8,32,32 " + more);
  }

  std::set<std::string> tree(const std::string& folder) const {
    std::set<std::string> names;
    for (const auto& entry : fs::recursive_directory_iterator(path(folder))) {
      if (entry.is_regular_file()) names.insert(entry.path().lexically_relative(path(folder)));
    }
    return names;
  }

  static std::vector<std::string> statuses(const Outcome& outcome) {
    const nlohmann::json listing = nlohmann::json::parse(outcome.out);
    std::vector<std::string> list;
    for (const nlohmann::json& file : listing["files"]) list.push_back(file["status"]);
    return list;
  }
};

TEST_F(Folders, ATreeComesBackUnderItsNames) {
  ASSERT_THAT(encrypt("-o veiled --lossless"), Succeeds());
  EXPECT_THAT(tree("veiled"), ElementsAre("a.mkv.mp4", "a.mp4", "day/photo.png"));
  EXPECT_THAT(faceveil("verify veiled -i m.key").out, HasSubstr("Verified 3 of 3 files"));
  EXPECT_THAT(faceveil("verify veiled -i k.key"), ExitsWith(3, "wrong key"));
  ASSERT_THAT(faceveil("decrypt veiled -i m.key -o back --lossless"), Succeeds());
  EXPECT_THAT(tree("back"), ElementsAre("a.mkv", "a.mp4", "day/photo.png"));
  for (const std::string& name : tree("back")) {
    EXPECT_EQ(frame_hashes("back/" + name, "format=rgb24"),
              frame_hashes("in/" + name, "format=rgb24"));
  }
  EXPECT_THAT(faceveil("decrypt veiled -i m.key -o back").out, HasSubstr("3 done before"));
}

TEST_F(Folders, ABadFileIsNamedAndTheRestAreDone) {
  write_file(path("in/a.mov"), "This is text.");
  fs::copy(path("in/a.mp4"), path("in/a.mkv.mp4"));
  const Outcome outcome = encrypt("-o veiled --json");
  EXPECT_THAT(outcome, ExitsWith(1, "in/a.mov is not a video"));
  EXPECT_THAT(outcome.err, HasSubstr("in/a.mkv.mp4 would become veiled/a.mkv.mp4"));
  EXPECT_THAT(statuses(outcome),
              ElementsAre("complete", "failed", "failed", "complete", "complete"));
}

TEST_F(Folders, ASecondRunDoesWhatIsMissingOrUnfinishedAndSparesOtherFiles) {
  ASSERT_THAT(encrypt("-o in/veiled"), Succeeds());
  const std::string done = read_file(path("in/veiled/a.mkv.mp4"));
  const std::string whole = read_file(path("in/veiled/a.mp4"));
  // Between two fragments, within one's index, and within its data.
  const std::size_t fragment = whole.rfind("moof") - 4;
  for (const std::size_t size : {fragment, fragment + 50, whole.size() - 2000}) {
    write_file(path("in/veiled/a.mp4"), whole.substr(0, size));
    fs::remove(path("in/veiled/day/photo.png"));
    EXPECT_THAT(statuses(encrypt("-o in/veiled --json")),
                ElementsAre("skipped", "complete", "complete"));
    EXPECT_THAT(faceveil("verify in/veiled -i m.key"), Succeeds());
  }
  EXPECT_EQ(read_file(path("in/veiled/a.mkv.mp4")), done);

  write_file(path("in/veiled/a.mp4"), "somebody's");
  EXPECT_THAT(encrypt("-o in/veiled"), ExitsWith(1, "a.mp4 exists"));
  EXPECT_EQ(read_file(path("in/veiled/a.mp4")), "somebody's");
  EXPECT_THAT(statuses(encrypt("-o in/veiled --json --force")), testing::Each("complete"));
}

TEST_F(Folders, ASecondCardsFileIsNeitherSkippedNorCostsTheFirstOnesRecording) {
  ffmpeg("-f lavfi -i color=red:96x64:10:0.3 -pix_fmt yuv420p in/C0001.y4m");
  ASSERT_THAT(encrypt("-o veiled --lossless"), Succeeds());
  const std::string first = read_file(path("veiled/C0001.y4m.mp4"));
  const auto size = file_size(path("in/C0001.y4m"));
  const auto time = last_write_time(path("in/C0001.y4m"));
  ffmpeg("-f lavfi -i color=blue:96x64:10:0.3 -pix_fmt yuv420p in/C0001.y4m");
  last_write_time(path("in/C0001.y4m"), time);
  ASSERT_EQ(file_size(path("in/C0001.y4m")), size);

  EXPECT_THAT(encrypt("-o veiled --lossless"), ExitsWith(1, "it comes from another file"));
  EXPECT_TRUE(read_file(path("veiled/C0001.y4m.mp4")) == first);
  EXPECT_THAT(encrypt("-o veiled --lossless --force"),
              ExitsWith(0, "kept as veiled/C0001.y4m.older-1.mp4"));
  EXPECT_TRUE(read_file(path("veiled/C0001.y4m.older-1.mp4")) == first);
  EXPECT_EQ(tree("veiled").size(), 5);
  ASSERT_THAT(faceveil("decrypt veiled/C0001.y4m.mp4 -i m.key -o back.mkv --lossless"), Succeeds());
  EXPECT_EQ(frame_hashes("back.mkv"), frame_hashes("in/C0001.y4m"));
}

TEST_F(Folders, NeitherTimesNorPlacesNorTheOrderOfOptionsMatter) {
  ASSERT_THAT(faceveil("keygen --scheme mlkem768 -o second"), Succeeds());
  ASSERT_THAT(encrypt("-o veiled -r second.pub --conceal 0,0,4,4"), Succeeds());
  EXPECT_THAT(shell("cp -r veiled moved; cp -r in card; touch -d tomorrow card/a.*;"
                    "faceveil encrypt card -o moved -r second.pub -r m.pub --detector none "
                    "--conceal 0,0,4,4 --conceal 8,8,32,32 --faces lossless --threads 1")
                  .out,
              HasSubstr("0 of 3 files; 3 done before"));
}

TEST_F(Folders, AnotherKeyOrOtherOptionsAreNotDone) {
  ASSERT_THAT(faceveil("keygen --scheme mlkem768 -o second"), Succeeds());
  ASSERT_THAT(encrypt("-o veiled"), Succeeds());
  for (const std::string more : {"-r second.pub", "--conceal 40,8,8,8", "--mask noise", "--crf 20",
                                 "--faces lossy", "--keep-location", "--duration 0.1"}) {
    const Outcome outcome = encrypt("-o veiled --json " + more);
    EXPECT_THAT(outcome, ExitsWith(1, "for other recipients or with other options")) << more;
    EXPECT_THAT(statuses(outcome), testing::Each("failed"));
  }
  EXPECT_THAT(faceveil("encrypt in -r m.pub --detector haar --conceal 8,8,32,32 -o veiled"),
              ExitsWith(1, "other options"));
  ASSERT_THAT(encrypt("-o veiled -r second.pub --force"), Succeeds());
  EXPECT_THAT(faceveil("verify veiled -i second.key").out, HasSubstr("Verified 3 of 3 files\n"));
}

TEST_F(Folders, ACutSourceIsPartialEveryTime) {
  make_clip(40, "-c:v ffv1 in/cut.mkv");
  fs::resize_file(path("in/cut.mkv"), file_size(path("in/cut.mkv")) / 2);
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_THAT(encrypt("-o veiled"), ExitsWith(4, "partial: in/cut.mkv"));
    EXPECT_EQ(tree("veiled").size(), 4);
  }
}

TEST_F(Folders, AnAlteredRecordingIsNotDone) {
  ASSERT_THAT(encrypt("-o veiled"), Succeeds());
  std::string bytes = read_file(path("veiled/a.mp4"));
  bytes[bytes.rfind("FVEL") + 200] ^= 1;
  write_file(path("veiled/a.mp4"), bytes);
  EXPECT_THAT(encrypt("-o veiled"), ExitsWith(1, "veiled/a.mp4 has changed"));
}

TEST_F(Folders, SomebodyElsesPartialRecordingIsSpared) {
  fs::create_directory(path("veiled"));
  make_clip(30, "other.mp4");
  ASSERT_THAT(faceveil("encrypt other.mp4 -r m.pub --detector none -o veiled/a.mp4"), Succeeds());
  const std::string whole = read_file(path("veiled/a.mp4"));
  const std::string partial = whole.substr(0, whole.rfind("moof") - 4);
  write_file(path("veiled/a.mp4"), partial);
  EXPECT_THAT(encrypt("-o veiled"), ExitsWith(1, "veiled/a.mp4 exists"));
  EXPECT_TRUE(read_file(path("veiled/a.mp4")) == partial);
}

TEST_F(Folders, WithoutTheReceiptsNothingIsDoneAndNothingIsLost) {
  ASSERT_THAT(encrypt("-o veiled"), Succeeds());
  const std::string done = read_file(path("veiled/a.mp4"));
  EXPECT_EQ(fs::status(path("receipts")).permissions(), fs::perms::owner_all);
  fs::remove_all(path("receipts"));
  EXPECT_THAT(statuses(encrypt("-o veiled --json")), ElementsAre("failed", "failed", "failed"));
  write_file(path("receipts"), "a file, where the folder should be");
  EXPECT_THAT(encrypt("-o veiled --force"), ExitsWith(0, "this run cannot be resumed"));
  EXPECT_TRUE(read_file(path("veiled/a.older-1.mp4")) == done);
}

// Never remake these files: they stand for what users have stored.
TEST_F(Folders, FrozenReceiptsAreHonoured) {
  const fs::path frozen = source_path("tests/apps/frozen");
  fs::create_directory(path("card"));
  fs::copy(frozen / "source.mkv", path("card"));
  fs::copy(frozen / "folder", path(""), fs::copy_options::recursive);
  const std::string line = "encrypt card -r key.pub -o veiled --detector none --conceal 8,8,32,32";
  EXPECT_THAT(faceveil(line).out, HasSubstr("1 done before"));
  EXPECT_THAT(faceveil(line + " --crf 20"), ExitsWith(1, "other options"));
}

TEST_F(Folders, DecryptDoesNotPassOverPartialOrAlteredWork) {
  ASSERT_THAT(encrypt("-o veiled"), Succeeds());
  const std::string whole = read_file(path("veiled/a.mp4"));
  std::string altered = whole;
  altered[altered.rfind("FVEL") + 200] ^= 1;
  for (const auto& [bytes, status] : {std::pair(whole.substr(0, whole.rfind("moof") - 4), 4),
                                      std::pair(altered, 3), std::pair(whole, 0)}) {
    write_file(path("veiled/a.mp4"), bytes);
    fs::remove_all(path("back"));
    for (int attempt = 0; attempt < 2; ++attempt) {
      EXPECT_EQ(faceveil("decrypt veiled -i m.key -o back --keep-going").status, status);
      EXPECT_THAT(tree("back"), ElementsAre("a.mkv", "a.mp4", "day/photo.png"));
    }
  }
  const auto again = [&](const std::string& more) {
    return statuses(faceveil("decrypt veiled -i m.key -o back --json " + more));
  };
  EXPECT_THAT(again("--lossless"), ElementsAre("failed", "failed", "failed"));
  fs::resize_file(path("back/a.mkv"), 1000);
  write_file(path("veiled/a.mp4"), altered);
  EXPECT_THAT(again(""), ElementsAre("failed", "failed", "skipped"));
  EXPECT_THAT(again("--force"), ElementsAre("complete", "refused", "complete"));
}

TEST_F(Folders, RestoredTreesArePrivate) {
  ASSERT_THAT(encrypt("-o veiled"), Succeeds());
  EXPECT_EQ(shell("umask 0; faceveil decrypt veiled -i m.key -o back --quiet &&"
                  "stat -c %a back back/day back/a.mp4 back/day/photo.png")
                .out,
            "700\n700\n600\n600\n");
}

TEST_F(Folders, LinkedFoldersAreFollowedOnceOrReported) {
  fs::create_directory(path("disk"));
  make_clip(2, "disk/far.mp4");
  fs::create_directory_symlink("../disk", path("in/linked"));
  fs::create_directory_symlink("day", path("in/another-name"));
  ASSERT_THAT(encrypt("-o veiled"), Succeeds());
  EXPECT_THAT(tree("veiled"), ElementsAre("a.mkv.mp4", "a.mp4", "day/photo.png", "linked/far.mp4"));

  fs::create_directory_symlink("../veiled/day", path("in/results"));
  fs::create_directory_symlink("../unmounted", path("in/gone"));
  fs::create_directory_symlink("..", path("in/above"));
  const Outcome outcome = encrypt("-o veiled");
  EXPECT_THAT(outcome, ExitsWith(1, "cannot read in/gone"));
  EXPECT_THAT(outcome.err, HasSubstr("in/above leads above the input"));
  EXPECT_THAT(outcome.err, HasSubstr("in/results leads above the input or into the output"));
  EXPECT_THAT(outcome.out, HasSubstr("0 of 7 files; 4 done before; 3 failed"));
}

TEST_F(Folders, NoOutputReplacesAnotherInput) {
  fs::create_directory(path("in/in"));
  make_clip(2, "in/in/a.mp4");
  const std::string source = read_file(path("in/a.mp4"));
  EXPECT_THAT(encrypt("-o . --force"), ExitsWith(1, "which is an input"));
  EXPECT_TRUE(read_file(path("in/a.mp4")) == source);
}

// With names of just these lengths, opening each recording fragments the heap.
TEST_F(Folders, ManyFinishedFilesTakeLittleMemory) {
  fs::create_directory(path("up"));
  ffmpeg("-f lavfi -i testsrc2=160x120 -frames:v 1 up/0.png");
  const std::string encrypting = "encrypt up -r m.pub --detector none --conceal 0,0,40,40 -o to";
  const std::string decrypting = "decrypt to -i m.key -o back";
  for (const std::string& line : {encrypting, decrypting}) ASSERT_THAT(faceveil(line), Succeeds());
  const long few =
      std::max(faceveil(encrypting).peak_memory_kb, faceveil(decrypting).peak_memory_kb);
  for (int copy = 1; copy < 3000; ++copy) {
    const std::string name = std::to_string(copy) + ".png";
    fs::create_hard_link(path("up/0.png"), path("up/" + name));
    fs::create_hard_link(path("to/0.png"), path("to/" + name));
    fs::create_hard_link(path("back/0.png"), path("back/" + name));
  }
  for (const std::string& line : {encrypting, decrypting}) {
    const Outcome outcome = faceveil(line);
    EXPECT_THAT(outcome.out, HasSubstr("3000 done before"));
#ifndef FACEVEIL_SANITIZE  // ASan holds freed memory back
    // Reading a picture's header leaves the heap 6 to 11 kB larger, whatever the picture's size.
    EXPECT_LT(outcome.peak_memory_kb, few + 50'000) << line;
#else
    static_cast<void>(few);
#endif
  }
}

TEST_F(Folders, ASubfolderThatCannotBeReadFailsAlone) {
  fs::create_directory(path("in/closed"));
  fs::permissions(path("in/closed"), fs::perms::none);
  const std::string plain_user =
      geteuid() == 0 ? "setpriv --bounding-set=-dac_override,-dac_read_search " : "";
  const Outcome outcome =
      shell(plain_user + "faceveil encrypt in -r m.pub --detector none -o veiled");
  fs::permissions(path("in/closed"), fs::perms::owner_all);
  EXPECT_THAT(outcome, ExitsWith(1, "cannot list in/closed: Permission denied"));
  EXPECT_THAT(tree("veiled"), ElementsAre("a.mkv.mp4", "a.mp4", "day/photo.png"));
}

}  // namespace
}  // namespace faceveil::test
