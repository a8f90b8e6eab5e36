// Frames that are pushed one by one. faceveil/_streams.py has the public side.
#include <mutex>

#include "apps/python/planes.hpp"
#include "faceveil/frame_files.hpp"

namespace faceveil::python {
namespace {

using Time = std::optional<std::int64_t>;

constexpr ColourMatrix kMatrices[] = {ColourMatrix::Unspecified, ColourMatrix::Bt601,
                                      ColourMatrix::Bt709, ColourMatrix::Bt2020};
constexpr std::string_view kMatrixNames[] = {"unspecified", "bt601", "bt709", "bt2020"};

// What all of them have. The library's objects are for one thread at a time.
class Stream {
 protected:
  Stream(std::string_view layout, SharedEngine engine)
      : layout_(layout_named(layout)), engine_(or_default(std::move(engine))) {}

  template <class Work>
  auto unlocked(Work work) {
    const Unlocked no_gil;
    const std::lock_guard lock(mutex_);
    return work();
  }

  VideoFrame frame_of(const nb::list& arrays, Access access, bool full_range, Time time) const {
    VideoFrame frame = to_frame(arrays, layout_, access);
    frame.full_range = full_range;
    frame.microseconds = time;
    return frame;
  }

  nb::object summary_of(const VideoSummary& done, const Path& path) {
    nb::list warnings;
    for (const std::string& text : warnings_) warnings.append(decoded(text));
    return summary_or_partial(done, display_name(path), warnings);
  }

  const PixelLayout layout_;
  const SharedEngine engine_;
  const Observer observer_ = {[this](const std::string& text) {
    const nb::gil_scoped_acquire gil;
    warnings_.push_back(text);
    log("warning", text);
  }};

 private:
  std::mutex mutex_;
  std::vector<std::string> warnings_;
};

double seconds_of(const VideoFrame& frame) {
  return static_cast<double>(*frame.microseconds) / 1e6;
}

nb::list face_tuples(const std::vector<Region>& faces) {
  nb::list all;
  for (const Region& face : faces) {
    all.append(python_type("Face")(face.x, face.y, face.width, face.height, face.track));
  }
  return all;
}

class Masker : Stream {
 public:
  Masker(nb::handle recipients, std::string_view layout, const FrameOptions& options,
         SharedEngine engine)
      : Stream(layout, std::move(engine)) {
    const auto keys = keys_in<PublicKey>(recipients, "PublicKey");
    unlocked([&] { frames_.emplace(*engine_, keys, options, observer_); });
  }

  nb::list push(nb::object given, const nb::list& arrays, bool full_range, Time time,
                const std::vector<Box>& boxes) {
    VideoFrame frame = frame_of(arrays, Access::Write, full_range, time);
    frame.owner = std::make_shared<Lent>(std::move(given), frame.owner);
    return results(unlocked([&] { return frames_->push(frame, covering(boxes)); }));
  }
  nb::list finish() {
    return results(unlocked([&] { return frames_->finish(); }));
  }

 private:
  // The caller's object travels with its pixels, so that no exception can part the two.
  struct Lent {
    ~Lent() {
      const nb::gil_scoped_acquire gil;
      given.reset();
    }

    nb::object given;
    std::shared_ptr<void> arrays;
  };

  static nb::list results(const std::vector<MaskedFrame>& ready) {
    nb::list all;
    for (const auto& [frame, faces, packet] : ready) {
      all.append(python_type("MaskedFrame")(static_cast<Lent*>(frame.owner.get())->given,
                                            seconds_of(frame), face_tuples(faces),
                                            nb::bytes(packet.data(), packet.size())));
    }
    return all;
  }

  std::optional<FrameEncryptor> frames_;
};

class Unmasker : Stream {
 public:
  Unmasker(nb::handle keys, std::string_view layout, SharedEngine engine)
      : Stream(layout, std::move(engine)),
        frames_(*engine_, keys_in<SecretKey>(keys, "SecretKey")) {}

  void restore(const nb::list& arrays, const nb::bytes& packet) {
    const VideoFrame frame = frame_of(arrays, Access::Write, false, {});
    const std::span sealed(static_cast<const std::uint8_t*>(packet.data()), packet.size());
    unlocked([&] { frames_.restore(frame, sealed); });
  }
  bool complete() {
    return unlocked([&] { return frames_.extent().complete(); });
  }

 private:
  FrameDecryptor frames_;
};

class Writer : Stream {
 public:
  Writer(Path path, nb::handle recipients, std::string_view layout, const FrameOptions& options,
         std::string_view matrix, bool overwrite, std::string_view faces, bool lossless,
         const std::string& encoder, std::optional<double> crf, const std::string& preset,
         SharedEngine engine)
      : Stream(layout, std::move(engine)),
        path_(std::move(path)),
        matrix_(named<ColourMatrix>("matrix", matrix, kMatrices, kMatrixNames)) {
    const auto keys = keys_in<PublicKey>(recipients, "PublicKey");
    const WriterOptions all = {options, {lossless, encoder, crf, preset}, coding_named(faces)};
    unlocked([&] { writer_.emplace(*engine_, keys, Output{path_, overwrite}, all, observer_); });
  }

  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer() { abandon(); }

  void write(const nb::list& arrays, bool full_range, Time time, const std::vector<Box>& boxes) {
    VideoFrame frame = frame_of(arrays, Access::Read, full_range, time);
    frame.matrix = matrix_;
    unlocked([&] { open_writer().write(frame, covering(boxes)); });
  }
  nb::object finish() {
    return summary_of(unlocked([&] { return open_writer().finish(); }), path_);
  }
  void abandon() {
    unlocked([&] { writer_.reset(); });
  }

 private:
  RecordingWriter& open_writer() {
    if (!writer_) throw UsageError("the recording was left without an end, after an exception");
    return *writer_;
  }

  Path path_;
  ColourMatrix matrix_;
  std::optional<RecordingWriter> writer_;
};

class Reader : Stream {
 public:
  Reader(Path path, nb::handle keys, std::string_view layout, std::optional<int> device,
         std::vector<std::uint32_t> tracks, SharedEngine engine)
      : Stream(layout, std::move(engine)), path_(std::move(path)) {
    ReaderOptions options = {.layout = layout_, .tracks = std::move(tracks)};
    if (device) options.gpu = default_stream(*device);
    reader_.emplace(*engine_, keys_in<SecretKey>(keys, "SecretKey"), path_, options, observer_);
  }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  // Its thread may want the GIL.
  ~Reader() { close(); }

  // After the last frame: None, or Partial.
  nb::object read() {
    const std::optional<RecordedFrame> next = unlocked([&] { return reader_.value().read(); });
    if (next) {
      const VideoFrame& frame = next->frame;
      return python_type("RecordedFrame")(as_arrays(frame, engine_), next->index, seconds_of(frame),
                                          face_tuples(next->faces), frame.full_range,
                                          kMatrixNames[static_cast<int>(frame.matrix)]);
    }
    summary_of(reader_->summary(), path_);
    return nb::none();
  }
  void close() {
    if (reader_) unlocked([&] { reader_.reset(); });
  }

 private:
  Path path_;
  std::optional<RecordingReader> reader_;
};

}  // namespace

void bind_streams(nb::module_& module) {
  nb::class_<FrameOptions>(module, "_FrameOptions")
      .def(nb::new_([](double fps, std::string_view detector, const std::optional<Path>& model,
                       std::optional<int> min_face, std::string_view shape, double margin,
                       const std::vector<Box>& keep, std::string_view mask) {
             return new FrameOptions{
                 detection_options(detector, model, min_face, shape, margin, keep),
                 mask_named(mask), fps};
           }),
           "fps"_a, "detector"_a, "model"_a.none(), "min_face"_a.none(), "shape"_a, "margin"_a,
           "keep"_a, "mask"_a);
  nb::class_<Masker>(module, "_Masker")
      .def(nb::init<nb::handle, std::string_view, const FrameOptions&, SharedEngine>(),
           "recipients"_a, "layout"_a, "options"_a, "engine"_a.none())
      .def("push", &Masker::push, "frame"_a, "arrays"_a, "full_range"_a, "microseconds"_a.none(),
           "boxes"_a)
      .def("finish", &Masker::finish);
  nb::class_<Unmasker>(module, "_Unmasker")
      .def(nb::init<nb::handle, std::string_view, SharedEngine>(), "keys"_a, "layout"_a,
           "engine"_a.none())
      .def("restore", &Unmasker::restore, "arrays"_a, "packet"_a)
      .def_prop_ro("complete", &Unmasker::complete);
  nb::class_<Writer>(module, "_Writer")
      .def(nb::init<Path, nb::handle, std::string_view, const FrameOptions&, std::string_view, bool,
                    std::string_view, bool, const std::string&, std::optional<double>,
                    const std::string&, SharedEngine>(),
           "path"_a, "recipients"_a, "layout"_a, "options"_a, "matrix"_a, "overwrite"_a, "faces"_a,
           "lossless"_a, "encoder"_a, "crf"_a.none(), "preset"_a, "engine"_a.none())
      .def("write", &Writer::write, "arrays"_a, "full_range"_a, "microseconds"_a.none(), "boxes"_a)
      .def("finish", &Writer::finish)
      .def("abandon", &Writer::abandon);
  nb::class_<Reader>(module, "_Reader")
      .def(nb::init<Path, nb::handle, std::string_view, std::optional<int>,
                    std::vector<std::uint32_t>, SharedEngine>(),
           "path"_a, "keys"_a, "layout"_a, "device"_a.none(), "tracks"_a, "engine"_a.none())
      .def("read", &Reader::read)
      .def("close", &Reader::close);
}

}  // namespace faceveil::python
