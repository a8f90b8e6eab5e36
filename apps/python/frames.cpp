// Frames in NumPy arrays. faceveil/_frames.py makes generators of these two.
#include "faceveil/frames.hpp"

#include "apps/python/bridge.hpp"

namespace faceveil::python {
namespace {

using Pixels = nb::ndarray<const std::uint8_t, nb::c_contig, nb::device::cpu>;
using Channels = FrameShape::Channels;

FrameShape shape_of(const Pixels& frame, Channels colour = Channels::RgbOrBgr) {
  if (frame.ndim() != 2 && (frame.ndim() != 3 || frame.shape(2) != 3)) {
    throw Error(
        "a frame must have the shape (height, width) or (height, width, 3), with its channels "
        "last");
  }
  const auto side = [&](std::size_t axis) {
    return static_cast<std::uint32_t>(std::min<std::size_t>(frame.shape(axis), UINT32_MAX));
  };
  return {side(1), side(0), frame.ndim() == 2 ? Channels::Grey : colour};
}

auto to_array(FrameShape shape, std::vector<std::uint8_t> pixels) {
  const std::size_t sides[] = {shape.height, shape.width, 3};
  return to_numpy(std::move(pixels), {sides, shape.channels == Channels::Grey ? 2U : 3U});
}

Channels channels_named(std::optional<std::string_view> name) {
  constexpr Channels kOrders[] = {Channels::Rgb, Channels::Bgr};
  constexpr std::string_view kNames[] = {"rgb", "bgr"};
  return name ? named<Channels>("channels", *name, kOrders, kNames) : Channels::RgbOrBgr;
}

class Encryptor {
 public:
  Encryptor(nb::handle recipients, std::optional<std::string_view> channels,
            const FrameOptions& options, SharedEngine engine)
      : engine_(or_default(std::move(engine))), channels_(channels_named(channels)) {
    const auto keys = keys_in<PublicKey>(recipients, "PublicKey");
    const Unlocked unlocked;
    frames_.emplace(*engine_, keys, options, Observer{std::bind_front(log, "warning")});
  }

  nb::list add(const Pixels& frame, const std::vector<Box>& boxes, bool last) {
    std::vector<ConcealedFrame> ready;
    {
      const Unlocked unlocked;
      ready = frames_->add(shape_of(frame, channels_), {frame.data(), frame.size()},
                           covering(boxes), last);
    }
    nb::list all;
    for (auto& [shape, pixels, packet] : ready) {
      all.append(nb::make_tuple(to_array(shape, std::move(pixels)),
                                nb::bytes(packet.data(), packet.size())));
    }
    return all;
  }

 private:
  SharedEngine engine_;
  Channels channels_;
  std::optional<FrameEncryptor> frames_;
};

class Decryptor {
 public:
  Decryptor(nb::handle keys, SharedEngine engine)
      : engine_(or_default(std::move(engine))),
        frames_(*engine_, keys_in<SecretKey>(keys, "SecretKey")) {}

  auto restore(const Pixels& frame, const nb::bytes& packet) {
    const FrameShape shape = shape_of(frame);
    const std::span sealed(static_cast<const std::uint8_t*>(packet.data()), packet.size());
    std::vector pixels(frame.data(), frame.data() + frame.size());
    {
      const Unlocked unlocked;
      frames_.restore(shape, pixels, sealed);
    }
    return to_array(shape, std::move(pixels));
  }

  const Extent& extent() const { return frames_.extent(); }

 private:
  SharedEngine engine_;
  FrameDecryptor frames_;
};

}  // namespace

void bind_frames(nb::module_& module) {
  nb::class_<Encryptor>(module, "_FrameEncryptor")
      .def(nb::init<nb::handle, std::optional<std::string_view>, const FrameOptions&,
                    SharedEngine>(),
           "recipients"_a, "channels"_a.none(), "options"_a, "engine"_a.none())
      .def("add", &Encryptor::add, "frame"_a.noconvert(), "boxes"_a, "last"_a);
  nb::class_<Decryptor>(module, "_FrameDecryptor")
      .def(nb::init<nb::handle, SharedEngine>(), "keys"_a, "engine"_a.none())
      .def("restore", &Decryptor::restore, "frame"_a.noconvert(), "packet"_a)
      .def_prop_ro("first", [](const Decryptor& self) { return self.extent().first; })
      .def_prop_ro("frames", [](const Decryptor& self) { return self.extent().frames; })
      .def_prop_ro("complete", [](const Decryptor& self) { return self.extent().complete(); });
}

}  // namespace faceveil::python
