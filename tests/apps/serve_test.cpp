// faceveil serve, on cameras that ffmpeg plays into named pipes.

#include "tests/apps/signed_workspace.hpp"

namespace faceveil::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Serve : public SignedWorkspace {
 protected:
  Serve() {
    make_clip(20, "-pix_fmt yuv420p -c:v libx264 -g 5 -bf 0 in.mkv");
    write_file(path("site.toml"), R"(recipients = ["m.pub"]
sign = "cam.key"
listen = "127.0.0.1:0"
segment = 1
detector = "none"
conceal = [8, 8, 32, 32]
[cameras.door]
input = "door"
[cameras.yard]
input = "yard"
)");
  }

  Outcome script(const std::string& body) const {
    return shell(R"sh(
      set -e
      mkfifo door yard
      play() { ffmpeg -nostdin -v quiet -y -re -stream_loop -1 -i in.mkv -c copy -f nut "$1" & }
      start() {
        faceveil serve site.toml 2>log & service=$!
        await grep -qs 'status page' log
        url=$(grep -om1 'http://[0-9.:]*' log)
      }
      get() { curl --noproxy '*' -s "${@:2}" "$url$1"; }
      code() { get "$@" -o /dev/null -w '%{http_code}'; }
      answers() { [[ $(code "${@:2}") == "$1" ]]; }
      metric() { get /metrics | awk -v name="faceveil_$1{camera=\"$2\"}" '$1 == name {print $2}'; }
      reaches() { (($(metric "$1" "$2") + 0 >= $3)); }
      finish() { kill $service; wait $service; }
      trap 'echo "failed: $BASH_COMMAND" >&2; cat log >&2' ERR
    )sh" + body);
  }
};

TEST_F(Serve, RecordsEachCameraWhateverAnotherDoes) {
  const Outcome outcome = script(R"sh(
    start; play door
    await reaches frames_total door 25
    answers 503 /health
    get /health
    play yard; camera=$!
    await answers 200 /health
    kill $camera
    await answers 503 /health
    play yard
    await reaches outages_total yard 1
    [[ $(metric outages_total door) == 0 && $(metric recording door) == 1 ]]
    (($(metric faces_total door) >= 25 && $(metric written_bytes_total door) > 10000))
    ffmpeg -nostdin -v error -i "$url/door/live.m3u8" -map 0 -t 1 -c copy live.mp4
    answers 200 / && answers 200 /status.js && answers 404 /door/../site.toml --path-as-is
    answers 403 /health -H 'Host: other.example' && answers 405 /health -X DELETE
    finish
    cat log)sh");
  ASSERT_THAT(outcome, Succeeds());
  EXPECT_THAT(outcome.out, HasSubstr(R"("yard":{"recording":false,"problem":"it is connecting")"));
  EXPECT_THAT(outcome.out, ContainsRegex("T[0-9:.]*Z yard: NOT RECORDING"));
  EXPECT_THAT(outcome.out,
              ContainsRegex("door: recording to recordings/door/door-20.*T[0-9]*Z.mp4"));
  EXPECT_EQ(ffprobe("-show_entries stream=codec_type live.mp4"), "video\n");
  EXPECT_THAT(read_file(path("live.mp4")), Not(HasSubstr("FVEL")));
  const std::string masks = luma("live.mp4", "16,16,16,16");
  EXPECT_GT(psnr(masks, std::string(masks.size(), 16)), 40);
  const Outcome checked = check("recordings/door -i m.key");
  EXPECT_THAT(checked, Succeeds());
  EXPECT_THAT(checked.out, ContainsRegex("A chain of [0-9]+ segments.*unbroken"));
}

TEST_F(Serve, AfterAKillTheGapIsAnOutage) {
  ASSERT_THAT(script(R"sh(
    start; play door
    await reaches frames_total door 25
    kill -9 $service; rm log; sleep 1
    start; play door
    await reaches frames_total door 5
    [[ $(metric outages_total door) == 1 ]]
    finish)sh"),
              Succeeds());
  const Outcome checked = check("recordings/door");
  EXPECT_THAT(checked.status, testing::AnyOf(0, 4)) << checked.err;
  EXPECT_THAT(checked.out, HasSubstr("An outage: nothing is signed for"));
  EXPECT_THAT(checked.out, ContainsRegex("at 0:00.00 away for [1-9]"));
}

TEST_F(Serve, AReloadTouchesOnlyWhatHasChanged) {
  const Outcome outcome = script(R"sh(
    start; play door; play yard
    await answers 200 /health
    echo 'mask = "noise"' >>site.toml
    sed -i '1i keep_days = 7\ntoken_file = "token"' site.toml
    echo 0123456789abcdef >token
    kill -HUP $service
    await grep -q 'site: reloaded' log
    answers 401 /metrics && answers 401 /door/live.m3u8 -u any:0123456789abcdeX
    answers 200 /metrics -u any:0123456789abcdef
    answers 200 / -H 'Authorization: Bearer 0123456789abcdef' -H 'Host: other.example'
    echo 'colour = "red"' >>site.toml
    kill -HUP $service
    await grep -q 'NOT RELOADED' log
    get /metrics -u :0123456789abcdef | grep -E '^faceveil_(last_reload|recording.*door)'
    finish
    grep -c 'door: connecting' log; grep -c 'yard: connecting' log; cat log)sh");
  ASSERT_THAT(outcome, Succeeds());
  EXPECT_THAT(outcome.out, testing::StartsWith("faceveil_recording{camera=\"door\"} 1\n"
                                               "faceveil_last_reload_successful 0\n1\n2\n"));
  EXPECT_THAT(outcome.out, HasSubstr("site.toml, line 14: unknown key 'colour'"));
  EXPECT_THAT(outcome.out, Not(HasSubstr("0123456789abcdef")));
}

TEST_F(Serve, RetentionLeavesAChainThatVerifies) {
  ASSERT_THAT(script(R"sh(
    start; play door
    await reaches frames_total door 55
    cp -r recordings/door unlimited
    segments=(recordings/door/*.mp4)
    cp "${segments[0]}" recordings/door/door-2001-01-01T000000Z.mp4
    touch -d '8 days ago' "${segments[@]:0:2}" recordings/door/door-2001*
    sed -i '1i keep_days = 7' site.toml
    kill -HUP $service
    await reaches deleted_segments_total door 2
    await reaches frames_total door $(($(metric frames_total door) + 15))
    [[ $(metric deleted_segments_total door) == 2 ]]
    finish
    rm recordings/door/door-2001* "unlimited/${segments[0]##*/}"
    cp -r recordings/door holed; rm "holed/${segments[3]##*/}")sh"),
              Succeeds());
  const Outcome checked = check("recordings/door");
  EXPECT_THAT(checked, Succeeds());
  EXPECT_THAT(checked.out, HasSubstr("it begins after 2 segments"));
  EXPECT_THAT(check("unlimited"), ExitsWith(3, "segment 0 is missing"));
  EXPECT_THAT(check("holed"), ExitsWith(3, "segment 3 is missing"));
}

TEST_F(Serve, RecordsFromALatePipeThoughItsPlaylistIsTaken) {
  EXPECT_THAT(script(R"sh(
    rm yard; echo other >live.m3u8
    printf 'input_format = "nut"\nhls = "live.m3u8"\n' >>site.toml
    start
    await grep -q 'yard: NOT RECORDING' log
    mkfifo yard; play yard
    await reaches frames_total yard 1
    finish
    grep 'recording without hls' log && grep other live.m3u8)sh"),
              Succeeds());
}

TEST_F(Serve, ResumesOnceItCanWriteAgain) {
  const Outcome outcome = script(R"sh(
    start; play door
    await reaches frames_total door 5
    prlimit --pid $service --fsize=3000:unlimited
    await grep -q 'door: NOT RECORDING' log
    [[ $(metric recording door) == 0 ]]
    prlimit --pid $service --fsize=unlimited
    kill $! || true
    play door
    await reaches outages_total door 1
    finish
    cat log)sh");
  ASSERT_THAT(outcome, Succeeds());
  EXPECT_THAT(outcome.out, HasSubstr("File too large"));
}

}  // namespace
}  // namespace faceveil::test
