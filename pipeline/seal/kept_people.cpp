#include "pipeline/seal/kept_people.hpp"

#include <fmt/format.h>

#include "pipeline/image/profile.hpp"
#include "pipeline/person/search.hpp"
#include "pipeline/run/progress_counter.hpp"
#include "pipeline/run/warn.hpp"
#include "pipeline/seal/concealer.hpp"
#include "pipeline/source/reader.hpp"

namespace faceveil {
namespace {

class Recognition {
 public:
  explicit Recognition(const std::vector<Person*>& people) : people_(people) {
    for (Person* person : people) searches_.emplace_back(*person);
  }

  // `info` is the frame's layout.
  void add(const Frame& frame, const FrameInfo& info) {
    for (PersonSearch& search : searches_) search.add(frame, info);
    std::vector<std::pair<Face, FaceKey>>& faces = frames_.emplace_back();
    for (std::size_t index = 0; index < frame.faces.size(); ++index)
      faces.emplace_back(frame.faces[index], FaceKey::of(info, info.records[index]));
  }

  // The faces of each frame that are nobody's. It counts the others in `kept`.
  std::vector<std::vector<Face>> strangers(std::uint64_t& kept, const std::string& name,
                                           const Observer& observer) && {
    std::set<FaceKey> known;
    for (auto person = people_.begin(); PersonSearch & search : searches_) {
      PersonSearch::Result found = std::move(search).finish();
      if (found.faces.empty()) {
        warn(observer, fmt::format("no face in {} is surely that of {}, who stays concealed", name,
                                   (*person)->photos().front().string()));
      }
      known.merge(found.faces);
      ++person;
    }
    kept = known.size();
    std::vector<std::vector<Face>> left;
    for (const auto& faces : frames_) {
      left.emplace_back();
      for (const auto& [face, key] : faces) {
        if (!known.contains(key)) left.back().push_back(face);
      }
    }
    return left;
  }

 private:
  const std::vector<Person*>& people_;
  std::list<PersonSearch> searches_;
  std::vector<std::vector<std::pair<Face, FaceKey>>> frames_;
};

}  // namespace

std::vector<std::filesystem::path> inputs_of_encryption(const std::filesystem::path& input,
                                                        const DetectorChoice& choice,
                                                        const EncryptOptions& options) {
  std::vector<std::filesystem::path> inputs{input, choice.model, options.regions.source};
  for (const Person* person : options.keep_people)
    std::ranges::copy(person->photos(), std::back_inserter(inputs));
  return inputs;
}

std::uint64_t keep_people_in_still(Frame& frame, const std::vector<Person*>& people,
                                   const std::string& name, const Observer& observer) {
  if (people.empty()) return 0;
  Recognition recognition(people);
  recognition.add({.picture = image::in_srgb(*frame.picture), .faces = frame.faces},
                  layout_of(frame));
  std::uint64_t kept = 0;
  frame.faces = std::move(recognition).strangers(kept, name, observer).front();
  return kept;
}

FirstReading::FirstReading(Engine& engine, const std::filesystem::path& input,
                           const DetectorChoice& choice, const EncryptOptions& options,
                           std::uint32_t first_number, const Observer& observer)
    : name_(display_name(input)) {
  if (options.input.live || av::locate(input, options.input.format).kind != av::InputKind::File) {
    throw UsageError(fmt::format(
        "`keep_person` reads the input twice, so save {} as a file first; `keep` leaves a zone "
        "visible in a live input",
        name_));
  }
  const Observer quiet{.progress = observer.progress};  // the second reading warns of the same
  SourceReader reader(
      input, {engine.threads(), options.input, options.duration_seconds, observer.stop, &quiet});
  ProgressCounter progress(quiet, reader.file().expected_frames());
  const double tick = av_q2d(reader.time_base());
  const auto finder = make_face_finder(engine, choice, options.detection,
                                       {.tick = tick, .first_number = first_number}, observer);
  Recognition recognition(options.keep_people);
  while (std::optional<Frame> next = reader.read()) {
    finder->add(std::move(*next), [&](const Frame& frame) {
      FrameInfo info = layout_of(frame);
      info.index = frame.index;
      recognition.add(frame, info);
      times_.push_back(frame.time);
      progress.count(info, frame.last, 0, 0);
    });
  }
  if (reader.ending() == SourceReader::Ending::Stopped) throw Error(std::string(av::kInterrupted));
  faces_ = std::move(recognition).strangers(kept_, name_, observer);
  lost_ = finder->lost_tracks();
}

void FirstReading::add(Frame frame, const Emit& emit) {
  if (frame.index >= times_.size() || times_[frame.index] != frame.time)
    throw Error(name_ + " has changed between its two readings");
  frame.faces = std::move(faces_[frame.index]);
  emit(std::move(frame));
}

}  // namespace faceveil
