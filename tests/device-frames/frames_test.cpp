// The frames of other pipelines, on the host and on a card.
#include <cstring>
#include <deque>

#include "faceveil/error.hpp"
#include "faceveil/frame_files.hpp"
#include "host/picture/surface.hpp"
#include "tests/device-frames/card_workspace.hpp"

namespace faceveil::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;
namespace cuda = host::cuda;

constexpr std::uint32_t kColumns = 96, kLines = 64;
constexpr Rect kBox = {16, 8, 40, 32};

// A frame of the caller's, with padded rows. Its upload is only queued, on the caller's stream.
class Held {
 public:
  Held(PixelLayout layout, std::vector<std::uint8_t> bytes, cuda::Stream stream)
      : bytes_(std::move(bytes)), stream_(stream) {
    if (stream != nullptr) {
      memory_ = cuda::allocate(bytes_.size());
      cuda::upload(memory_.get(), bytes_.data(), bytes_.size(), stream);
      frame.gpu = GpuStream{0, stream};
    }
    frame.pixels = surface(layout, memory_ ? memory_.get() : bytes_.data());
  }

  static Surface surface(PixelLayout layout, std::uint8_t* memory) {
    return Surface::packed(layout, kColumns, kLines, memory, 80);
  }

  const std::vector<std::uint8_t>& bytes() {
    if (memory_) {
      cuda::download(bytes_.data(), memory_.get(), bytes_.size(), stream_);
      cuda::synchronize(stream_);
    }
    return bytes_;
  }

  VideoFrame frame;

 private:
  std::vector<std::uint8_t> bytes_;
  cuda::Stream stream_;
  cuda::Memory memory_;
};

// Smooth, so that a codec keeps it.
std::vector<std::uint8_t> picture_in(PixelLayout layout, int index) {
  std::vector<std::uint8_t> bytes(Held::surface(layout, nullptr).bytes(), 0xAA);
  const Surface surface = Held::surface(layout, bytes.data());
  for (std::size_t plane = 0; plane < surface.plane_count(); ++plane) {
    for (std::size_t i = 0; i < surface.rows(plane) * surface.row_bytes(plane); ++i) {
      const std::size_t x = i % surface.row_bytes(plane), y = i / surface.row_bytes(plane);
      int value = static_cast<int>(90 + x / 4 + y + plane * 9) + index;
      if (layout == PixelLayout::P010 && x % 2 == 0) value &= 0xC0;
      if (layout == PixelLayout::I420Deep && x % 2 == 1) value = 2;
      surface.planes[plane][y * surface.strides[plane] + x] = value;
    }
  }
  return bytes;
}

// The parameter says whether the frames lie on the card.
class OwnFrames : public OnCard, public testing::WithParamInterface<bool> {
 protected:
  void SetUp() override {
    engine = engine_on(GetParam() ? On::Card : On::Cpu);
    if (GetParam()) stream = cuda::make_stream();
  }
  void TearDown() override {
    stream.reset();
    engine.reset();
    OnCard::TearDown();
  }

  Held hold(PixelLayout layout, int index) {
    return {layout, picture_in(layout, index), stream.get()};
  }

  const FrameOptions given = {.detection = {.detector = Detector::None}};
  const std::vector<PublicKey> recipients = {key.public_key()};
  std::unique_ptr<Engine> engine;
  cuda::OwnedStream stream;
};
INSTANTIATE_TEST_SUITE_P(On, OwnFrames, testing::Bool(),
                         [](const auto& card) { return card.param ? "Card" : "Host"; });

constexpr PixelLayout kLayouts[] = {PixelLayout::I420, PixelLayout::Nv12, PixelLayout::I420Deep,
                                    PixelLayout::P010, PixelLayout::Rgb,  PixelLayout::Bgr};

TEST_P(OwnFrames, AreMaskedAndRestoredInPlace) {
  for (const PixelLayout layout : kLayouts) {
    SCOPED_TRACE(static_cast<int>(layout));
    std::vector<Held> held;
    held.reserve(3);
    FrameEncryptor encryptor(*engine, recipients, given);
    std::vector<MaskedFrame> done;
    for (int index = 0; index < 3; ++index) {
      held.push_back(hold(layout, index));
      held.back().frame.microseconds = 5000 + index * index * 1000;
      std::ranges::move(encryptor.push(held.back().frame, {&kBox, 1}), std::back_inserter(done));
    }
    std::ranges::move(encryptor.finish(), std::back_inserter(done));
    ASSERT_EQ(done.size(), 3);

    FrameDecryptor decryptor(*engine, {key});
    for (int index = 0; index < 3; ++index) {
      EXPECT_EQ(done[index].frame.microseconds, 5000 + index * index * 1000);
      EXPECT_EQ(done[index].faces.at(0).width, kBox.width);
      std::vector<std::uint8_t> masked = picture_in(layout, index);
      host::picture::blacken(kernels::kReference, Held::surface(layout, masked.data()), kBox,
                             false);
      EXPECT_TRUE(held[index].bytes() == masked);
      decryptor.restore(done[index].frame, done[index].packet);
      EXPECT_TRUE(held[index].bytes() == picture_in(layout, index));
    }
    EXPECT_TRUE(decryptor.extent().complete());
  }
}

TEST_F(OnCard, TheCallerKeepsTheDeviceThatItHadSelected) {
  simt::reset({.devices = 2, .memory = kCardMemory});
  const std::unique_ptr<Engine> engine = engine_on(On::Card);
  cuda::select(0);
  const cuda::OwnedStream stream = cuda::make_stream();
  const Held held(PixelLayout::Nv12, picture_in(PixelLayout::Nv12, 0), stream.get());
  FrameEncryptor encryptor(*engine, std::vector{key.public_key()},
                           {.detection = {.detector = Detector::None}});
  cuda::select(1);
  const std::size_t at_once = encryptor.push(held.frame, {&kBox, 1}).size();
  EXPECT_EQ(cuda::selected(), 1);
  EXPECT_EQ(at_once + encryptor.finish().size(), 1);
  EXPECT_EQ(cuda::selected(), 1);
}

TEST_P(OwnFrames, ThatCannotBeRightAreRefused) {
  Held first = hold(PixelLayout::Nv12, 0), second = hold(PixelLayout::Nv12, 1);
  FrameEncryptor encryptor(*engine, recipients, given);
  first.frame.microseconds = 10;
  EXPECT_TRUE(encryptor.push(first.frame).empty());
  const auto is_refused = [&](const VideoFrame& frame, const char* cause) {
    EXPECT_THAT([&] { std::ignore = encryptor.push(frame); },
                ThrowsMessage<Error>(HasSubstr(cause)));
  };
  is_refused(first.frame, "frame 1 lies in the memory of frame 0");
  const auto changed = [&](auto change) {
    VideoFrame frame = second.frame;
    change(frame);
    return frame;
  };
  is_refused(changed([](VideoFrame& f) { f.microseconds = 10; }), "must follow the one before");
  is_refused(changed([](VideoFrame& f) { f.pixels.strides[1] = 95; }), "a stride of 95");
  is_refused(changed([](VideoFrame& f) { f.pixels.planes[1] = nullptr; }), "lacks plane 1");
  is_refused(changed([](VideoFrame& f) { f.pixels.width = 8193; }), "from 1 to 8192");
  is_refused(changed([](VideoFrame& f) { f.gpu = GpuStream{5}; }), "GPU 5");
  EXPECT_EQ(encryptor.push(second.frame).size(), 1);
  EXPECT_EQ(encryptor.finish().size(), 1);
  is_refused(second.frame, "the recording has ended");
  first.bytes();
}

TEST_P(OwnFrames, GoIntoARecordingAndComeBack) {
  for (const PixelLayout layout : {PixelLayout::Nv12, PixelLayout::I420, PixelLayout::Bgr}) {
    SCOPED_TRACE(static_cast<int>(layout));
    RecordingWriter writer(*engine, recipients, {path("veiled.mp4"), true}, {given});
    const auto time_of = [](std::int64_t index) { return index * index * 1000 + index * 20'000; };
    for (int index = 0; index < 20; ++index) {
      Held held = hold(layout, index);
      held.frame.microseconds = 7'000'000 + time_of(index);
      writer.write(held.frame, {&kBox, 1});
      ASSERT_TRUE(held.bytes() == picture_in(layout, index));
    }
    EXPECT_EQ(places(writer.finish()),
              GetParam() ? "mask=cuda encode=nvenc" : "mask=cpu encode=cpu");
    EXPECT_LT(std::ranges::max(luma("veiled.mp4", "20,12,32,24")), 22);
    EXPECT_EQ(decrypt_on(On::Cpu).extent.frames, 20);

    RecordingReader reader(
        *engine, {key}, path("veiled.mp4"),
        {layout, GetParam() ? std::optional(GpuStream{0, stream.get()}) : std::nullopt});
    int index = 0;
    for (; const std::optional<RecordedFrame> read = reader.read(); ++index) {
      EXPECT_EQ(read->frame.microseconds, time_of(index));
      EXPECT_THAT(read->faces, testing::ElementsAre(Region{read->index, 16, 8, 40, 32}));
      std::vector<std::uint8_t> bytes(read->frame.pixels.bytes()),
          expected = picture_in(layout, index);
      if (GetParam()) {
        cuda::download(bytes.data(), read->frame.pixels.planes[0], bytes.size(), stream.get());
        cuda::synchronize(stream.get());
      } else {
        std::memcpy(bytes.data(), read->frame.pixels.planes[0], bytes.size());
      }
      const Surface ours = Surface::packed(layout, kColumns, kLines, bytes.data());
      const Surface theirs = Held::surface(layout, expected.data());
      for (const auto& [rect, slack] : {std::pair(kBox, 0), {{64, 44, 24, 16}, 8}}) {
        const Surface a = host::picture::part(ours, rect), b = host::picture::part(theirs, rect);
        for (std::size_t plane = 0; plane < a.plane_count(); ++plane) {
          for (std::size_t x = 0, y = a.rows(plane) - 1; x < a.row_bytes(plane); ++x) {
            ASSERT_NEAR(a.planes[plane][y * a.strides[plane] + x],
                        b.planes[plane][y * b.strides[plane] + x], slack);
          }
        }
      }
    }
    EXPECT_EQ(index, 20);
    EXPECT_EQ(reader.summary().shortfall, "");
  }
}

TEST_P(OwnFrames, AReaderRefusesAWrongKeyAndMayBeLeftHalfWay) {
  make_source(30);
  encrypt_on(On::Cpu);
  RecordingReader stranger(*engine, {SecretKey::generate(Scheme::MlKem768)}, path("veiled.mp4"));
  EXPECT_THROW(stranger.read(), Refused);
  RecordingReader reader(*engine, {key}, path("veiled.mp4"));
  EXPECT_EQ(reader.read()->index, 0);
  EXPECT_THROW(reader.summary(), UsageError);
}

TEST_P(OwnFrames, HaveTheFacesThatTheirVideoHas) {
  REQUIRE_DATA(default_model());
  ffmpeg("-i sample.mp4 -frames:v 6 -vf crop=320:214:0:20,scale=96:64,setsar=1 -an in.mp4");
  options.detection = {.model = default_model(), .min_face = 24};
  ASSERT_GT(encrypt_on(On::Cpu).faces, 0);
  std::vector<Region> expected, found;
  std::ignore =
      inspect_video(path("veiled.mp4"), [&](const Region& one) { expected.push_back(one); });

  std::string raw = ffmpeg("-i in.mp4 -pix_fmt nv12 -f rawvideo -");
  std::deque<Held> held;
  FrameEncryptor encryptor(*engine, recipients, {options.detection});
  for (std::size_t at = 0; at < raw.size(); at += kColumns * kLines * 3 / 2) {
    std::vector<std::uint8_t> bytes = picture_in(PixelLayout::Nv12, 0);
    host::picture::convert(kernels::kReference,
                           Surface::packed(PixelLayout::Nv12, kColumns, kLines,
                                           reinterpret_cast<std::uint8_t*>(&raw[at])),
                           Held::surface(PixelLayout::Nv12, bytes.data()));
    EXPECT_TRUE(
        encryptor.push(held.emplace_back(PixelLayout::Nv12, bytes, stream.get()).frame).empty());
  }
  for (const MaskedFrame& one : encryptor.finish())
    std::ranges::copy(one.faces, std::back_inserter(found));
  EXPECT_EQ(found, expected);
}

using FramesOnCard = OnCard;

// The CPU cannot stand in for memory that is gone.
TEST_F(FramesOnCard, AreMaskedOrNotReturnedWhicheverCallFails) {
  std::vector<std::uint8_t> masked = picture_in(PixelLayout::Nv12, 0);
  host::picture::blacken(kernels::kReference, Held::surface(PixelLayout::Nv12, masked.data()), kBox,
                         false);
  const PublicKey recipient = key.public_key();
  for (const bool sticky : {false, true}) {
    for (std::uint64_t call = 1, calls = 1; call <= calls; ++call) {
      SCOPED_TRACE(fmt::format("call {}, sticky {}", call, sticky));
      simt::reset({.memory = kCardMemory});
      const std::unique_ptr<Engine> engine = engine_on(On::Card);
      const cuda::OwnedStream stream = cuda::make_stream();
      Held held(PixelLayout::Nv12, picture_in(PixelLayout::Nv12, 0), stream.get());
      FrameEncryptor encryptor(*engine, {&recipient, 1},
                               {.detection = {.detector = Detector::None}});
      ASSERT_TRUE(encryptor.push(held.frame, {&kBox, 1}).empty());
      simt::reset({.memory = kCardMemory, .fail_call = call, .sticky = sticky});
      std::string error;
      try {
        EXPECT_EQ(encryptor.finish().size(), 1);
      } catch (const Error& failure) {
        error = failure.what();
      }
      calls = std::max(calls, simt::counters().calls);
      simt::reset({.memory = kCardMemory});
      if (error.empty()) {
        EXPECT_TRUE(held.bytes() == masked);
      } else {
        EXPECT_TRUE(sticky);
        EXPECT_THAT(error, HasSubstr("the GPU failed, and the frames lie on it"));
      }
    }
  }
}

}  // namespace
}  // namespace faceveil::test
