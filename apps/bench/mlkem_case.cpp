// encrypt/mlkem768: AES-GCM under a key that ML-KEM has wrapped, on the CPU whatever the back end.
#include <algorithm>

#include "apps/bench/timing.hpp"
#include "faceveil/recording.hpp"
#include "kernels/common/primitives.hpp"

namespace faceveil::bench {
namespace {

Measurement run_mlkem(Engine& engine, const Settings& settings) {
  const Shape shape = settings.shape;
  const auto side = static_cast<std::uint32_t>(shape.face), plane_bytes = side * side;
  FrameInfo frame = {.width = side, .height = side, .pixel_format = "yuv444p"};
  frame.records.assign(shape.faces, {.rect = {0, 0, side, side},
                                     .plane_bytes = {plane_bytes, plane_bytes, plane_bytes}});
  std::vector<std::uint8_t> pixels(plane_bytes);
  kernels::chacha20(std::array<std::uint8_t, 32>{}, pixels);
  const auto each_plane = [&](auto visit) {
    for (int i = 0; i < 3 * shape.faces; ++i) visit(i / 3, i % 3);
  };

  const SecretKey key = SecretKey::generate(Scheme::MlKem768);
  Sealer sealer(engine, key.public_key());
  const auto seal_batch = [&](const auto& each_packet) {
    std::vector<SealedFrame> sealed;
    for (int i = 0; i < shape.batch; ++i) {
      PlainFrame plain = sealer.prepare(frame);
      each_plane([&](int face, int plane) {
        std::ranges::copy(pixels, plain.plane(face, plane).begin());
      });
      sealed.push_back(sealer.seal(std::move(plain)));
    }
    for (SealedFrame& one : sealed) each_packet(one.packet({}));
  };

  Opener opener(engine, {key});
  seal_batch([&](std::span<const std::uint8_t> packet) {
    const PlainFrame opened = opener.open(packet).value().wait();
    each_plane([&](int face, int plane) {
      if (!std::ranges::equal(opened.plane(face, plane), pixels)) throw Error("a face was lost");
    });
  });
  const Trial trial =
      clocked(shape.faces * shape.batch, [&] { seal_batch([](auto /*packet*/) {}); });
  return {.time = measure({trial}, settings.seconds)[0]};
}

}  // namespace

Case mlkem_case() {
  return {.name = "encrypt/mlkem768",
          .item = "a face of three full planes, into its packet",
          .has_shape = true,
          .is_cpu_only = true,
          .run = run_mlkem};
}

}  // namespace faceveil::bench
