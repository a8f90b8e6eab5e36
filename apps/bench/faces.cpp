#include "apps/bench/faces.hpp"

#include <algorithm>

#include "host/runtime/engine.hpp"
#include "kernels/newhope/bench/routines.hpp"
#include "kernels/newhope/reference.hpp"

namespace faceveil::bench {
namespace {

namespace reference = kernels::newhope::reference;
using host::Direction;

constexpr int kPlanes = 3;

kernels::newhope::Key fixed_key(kernels::newhope::Set set) {
  const std::array<std::uint8_t, kernels::newhope::kCoinBytes> seed = {1};
  return reference::generate_key(set, reference::expand(params(set), {seed}), seed);
}

}  // namespace

Faces::Faces(Engine& engine, kernels::newhope::Set set, Shape shape)
    : key_(fixed_key(set)),
      set_(params(set)),
      groups_per_face_(kPlanes * set_.groups_for(shape.face * shape.face)),
      cipher_(std::make_shared<host::GroupCipher>(engine, key_, kernels::newhope::any_routines)),
      frames_(shape.batch) {
  const std::size_t groups = groups_per_face_ * shape.faces;
  std::array<std::uint64_t, 4> number{};
  for (Frame& frame : frames_) {
    frame.plain =
        engine.impl().scheduler.pool(host::Contents::Secret).take(groups * set_.group_bytes());
    frame.opened =
        engine.impl().scheduler.pool(host::Contents::Secret).take(groups * set_.group_bytes());
    frame.sealed =
        engine.impl().scheduler.pool(host::Contents::Public).take(groups * set_.sealed_bytes());
    for (int face = 0; face < shape.faces; ++face) {
      frame.runs.push_back({.prefix = {++number[0]},
                            .start = static_cast<std::uint32_t>(face * groups_per_face_),
                            .groups = static_cast<std::uint32_t>(groups_per_face_)});
    }
    kernels::chacha20(kernels::bytes_of(number), frame.plain.span());
    frame.refused.assign(shape.faces, true);
  }
}

host::GroupBatch Faces::batch(const Frame& frame, Direction direction) {
  return {direction, frame.runs,
          (direction == Direction::Encrypt ? frame.plain : frame.opened).data(),
          frame.sealed.data()};
}

void Faces::run(Direction direction) {
  std::vector<std::unique_ptr<host::GroupJob>> jobs;
  jobs.reserve(frames_.size());
  for (const Frame& frame : frames_)
    jobs.push_back(std::make_unique<host::GroupJob>(cipher_, batch(frame, direction)));
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    jobs[i]->wait();
    if (direction == Direction::Encrypt) continue;
    std::vector<bool>& refused = frames_[i].refused;
    for (std::size_t face = 0; face < refused.size(); ++face) {
      refused[face] = jobs[i]->mismatch(face) != 0;
    }
  }
}

bool Faces::face_is_right(const Frame& frame, std::size_t face) const {
  const auto oracle = reference::load(key_);
  std::vector<std::uint8_t> wanted(set_.sealed_bytes());
  const auto same = [](const std::uint8_t* x, const std::uint8_t* y, std::size_t bytes) {
    return std::equal(x, x + bytes, y);
  };
  bool damaged = false;
  for (std::size_t i = 0; i < groups_per_face_; ++i) {
    kernels::newhope::GroupRange one = frame.runs[face];
    const std::uint8_t* plain = frame.plain.data() + (one.start + i) * set_.group_bytes();
    const std::uint8_t* opened = frame.opened.data() + (one.start + i) * set_.group_bytes();
    const std::uint8_t* sealed = frame.sealed.data() + (one.start + i) * set_.sealed_bytes();
    const bool came_back = same(plain, opened, set_.group_bytes());
    if (came_back && (groups_per_face_ - 1 - i) % 101 != 0) continue;

    one.first_index = i, one.start = 0, one.groups = 1;
    oracle->encrypt(one, plain, wanted.data());
    if (!same(sealed, wanted.data(), set_.sealed_bytes())) return false;
    if (came_back) continue;
    // The paper's set for n = 2048 really does fail on some faces, and so must the reference then.
    damaged = true;
    if (oracle->decrypt(one, sealed, wanted.data()) == 0) return false;
    if (!same(opened, wanted.data(), set_.group_bytes())) return false;
  }
  return frame.refused[face] == damaged;
}

void Faces::check() const {
  for (const Frame& frame : frames_) {
    for (std::size_t face = 0; face < frame.runs.size(); ++face) {
      if (!face_is_right(frame, face)) throw Error("the results differ from the reference's");
    }
  }
}

}  // namespace faceveil::bench
