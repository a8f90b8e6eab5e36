// Retention, passwords in URLs, and the window of an HLS playlist.

#include "faceveil/camera.hpp"

#include <gmock/gmock.h>

#include "faceveil/error.hpp"
#include "pipeline/camera/segment_index.hpp"
#include "pipeline/live/playlist.hpp"
#include "tests/support/files.hpp"

namespace faceveil::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class Retaining : public testing::Test {
 protected:
  // Of 1,000 bytes.
  void add(const std::string& name, int days_old, bool is_ours = true) const {
    const fs::path file = root_ / name;
    const SegmentIndex index(file.parent_path());
    fs::create_directories(index.path());
    write_file(file, std::string(1000, 'x'));
    fs::last_write_time(file, fs::file_time_type::clock::now() - std::chrono::days(days_old));
    if (is_ours) index.add(file);
  }

  std::set<std::string> left() const {
    std::set<std::string> names;
    for (const auto& entry : fs::recursive_directory_iterator(root_.path())) {
      if (entry.is_regular_file() && entry.file_size() > 0)
        names.insert(fs::relative(entry.path(), root_.path()));
    }
    return names;
  }

  TempDir root_;
};

TEST_F(Retaining, DeletesOnlyItsOwnFinishedSegmentsFromTheOldestOn) {
  add("a/0", 99, false);
  add("a/1", 9);
  add("a/2", 3);
  add("a/3", 9);  // as after the clock was set back
  EXPECT_EQ(apply_retention({{root_ / "a"}}).at(0).stored_bytes, 3000);
  EXPECT_EQ(apply_retention({{root_ / "a", 5}}).at(0).deleted_segments, 1);
  EXPECT_THAT(left(), testing::ElementsAre("a/0", "a/2", "a/3"));

  const host::NameLock writing(root_ / "a/3");
  EXPECT_EQ(apply_retention({{root_ / "a", 1, 1e-9}}, 1e-9).at(0).stored_bytes, 1000);
  EXPECT_THAT(left(), testing::ElementsAre("a/0", "a/3"));
  EXPECT_EQ(SegmentIndex(root_ / "a").segments().size(), 1);
  EXPECT_THROW(apply_retention({{root_ / "a", 0}}), UsageError);
}

TEST_F(Retaining, TheSitesLimitTakesTheOldestOfAnyCamera) {
  for (const auto& [name, age] :
       {std::pair("a/1", 9), {"a/2", 8}, {"a/3", 1}, {"b/1", 7}, {"b/2", 6}})
    add(name, age);
  apply_retention({{root_ / "a"}, {root_ / "b"}, {root_ / "absent"}}, 2.5e-6);
  EXPECT_THAT(left(), testing::ElementsAre("a/3", "b/2"));
}

TEST_F(Retaining, ATouchedSegmentCostsNoOtherCameraItsOwn) {
  for (const auto& [name, age] : {std::pair("a/1", 0), {"a/2", 60}, {"b/1", 2}, {"b/2", 1}})
    add(name, age);
  SegmentIndex(root_ / "a").stamp("1", wall_clock() - std::chrono::days(61));
  apply_retention({{root_ / "a"}, {root_ / "b"}}, 2.5e-6);
  EXPECT_THAT(left(), testing::ElementsAre("b/1", "b/2"));
}

TEST(Passwords, GoWhereTheUrlWantsThem) {
  EXPECT_EQ(with_password("rtsp://ann@host/a@b", "p:@/ #"), "rtsp://ann:p%3A%40%2F%20%23@host/a@b");
  EXPECT_EQ(with_password("rtsp://host:554/a", "ann:p:q"), "rtsp://ann:p%3Aq@host:554/a");
  EXPECT_EQ(with_password("rtmp://host/a?pass={password}", "p&q"), "rtmp://host/a?pass=p%26q");
  EXPECT_EQ(with_password("srt://host:1?streamid=a", "p q"),
            "srt://host:1?streamid=a&passphrase=p q");
  for (const char* url : {"rtsp://host/a", "rtsp://ann:old@host/a", "/dev/video0", "srt://host:1"})
    EXPECT_THROW(with_password(url, "p&q"), UsageError) << url;
}

TEST(Playlist, SlidesOverABreakAndForgetsWhatIsOld) {
  av::Playlist playlist;
  const auto text = [&] { return playlist.file("live.m3u8").value_or(""); };
  const auto first_header = [&] {
    const std::size_t start = text().find("URI=\"") + 5;
    return text().substr(start, text().find('"', start) - start);
  };
  playlist.begin("one");
  EXPECT_EQ(text(), "");
  playlist.add("segment", 2);
  const std::string old_header = first_header();
  playlist.begin("two");
  playlist.add("segment", 2.6);
  EXPECT_THAT(text(), testing::ContainsRegex(
                          "DURATION:3\n.*SEQUENCE:0\n.*m4s\n#EXT-X-DISCONTINUITY\n#EXT-X-MAP"));
  for (int count = 0; count < 3; ++count) playlist.add("segment", 2);
  EXPECT_THAT(text(), testing::AllOf(HasSubstr("DISCONTINUITY-SEQUENCE:1\n"),
                                     testing::Not(HasSubstr("DISCONTINUITY\n"))));
  EXPECT_EQ(playlist.file(first_header()), "two");
  EXPECT_EQ(playlist.file(old_header), "one");
  for (int count = 0; count < 5; ++count) playlist.add("segment", 2);
  EXPECT_EQ(playlist.file(old_header), std::nullopt);
}

}  // namespace
}  // namespace faceveil::test
