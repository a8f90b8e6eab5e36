#include "pipeline/io/subtitles.hpp"

#include <gmock/gmock.h>

#include <utility>
#include <vector>

#include "tests/support/files.hpp"
#include "tests/support/process.hpp"

namespace faceveil::test {
namespace {

TEST(Subtitles, ACueThatComesAfterItsPicturesKeepsItsStart) {
  const TempDir folder;
  write_file(folder / "words.srt",
             "1\n00:00:00,000 --> 00:00:01,000\nOne\n\n2\n00:00:01,000 --> 00:00:02,000\nTwo\n");
  ASSERT_EQ(run_process({"ffmpeg", "-f", "lavfi", "-i", "testsrc2=96x64:10:3", "-i",
                         folder / "words.srt", "-c:s", "mov_text", folder / "in.mp4"})
                .status,
            0);

  for (const char* container : {"mp4", "matroska"}) {
    av::Demuxer input(folder / "in.mp4", av::Demuxer::Edits::Apply);
    const Observer observer;
    av::Subtitles subtitles(input, 0, *av_guess_format(container, nullptr, nullptr), observer);
    std::vector<std::pair<std::int64_t, std::int64_t>> cues;
    const auto take = [&](int seconds, av::Subtitles::Moment moment) {
      for (const av::Packet& sample : subtitles.take_until(seconds * AV_TIME_BASE, moment)) {
        if (sample->size > 2) cues.emplace_back(sample->pts, sample->duration);
      }
    };
    while (const av::Packet packet = input.read()) {
      if (packet->stream_index != 1) continue;
      subtitles.add(*packet);
      if (packet->pts == 0) take(0, av::Subtitles::Moment::Opening);
      take(3, av::Subtitles::Moment::Running);
    }
    take(3, av::Subtitles::Moment::Closing);
    EXPECT_THAT(cues, testing::ElementsAre(testing::Pair(0, 1000), testing::Pair(1000, 1000)))
        << container;
  }
}

}  // namespace
}  // namespace faceveil::test
