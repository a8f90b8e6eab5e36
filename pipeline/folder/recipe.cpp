#include "pipeline/folder/recipe.hpp"

#include <fmt/format.h>

#include <set>

#include "faceveil/models.hpp"
#include "faceveil/person.hpp"
#include "host/base/sha256.hpp"

namespace faceveil {
namespace {

// A set of settings. Those at their defaults are left out, so that a new option changes no recipe.
class Recipe {
 public:
  template <class Value>
  void add(std::string_view setting, const Value& value) {
    if (value != Value{}) lines_.insert(host::sha256(fmt::format("{}={}", setting, value)));
  }

  void add_zones(std::string_view setting, const std::vector<Zone>& zones) {
    for (const Zone& zone : zones) {
      add(setting, fmt::format("{},{},{},{}", zone.x, zone.y, zone.width, zone.height));
    }
  }

  void add_encoding(const EncoderOptions& encoding) {
    const auto& [lossless, encoder, crf, preset] = encoding;
    add("lossless", lossless);
    add("encoder", encoder);
    if (crf) add("crf", fmt::to_string(*crf));
    add("preset", preset);
  }

  void add_detection(const DetectionOptions& detection) {
    const auto& [detector, model, min_face, keep, shape, margin] = detection;
    const bool means_yunet = model.empty() || model.extension() == ".onnx";
    const Detector usual = means_yunet ? Detector::YuNet : Detector::Haar;
    const Detector chosen = detector == Detector::Auto ? usual : detector;
    add("detector", name(chosen));
    const bool replaced = model.empty() && chosen == Detector::YuNet &&
                          model_state(kYuNet, model_folder()) == ModelState::Different;
    const std::filesystem::path file = replaced ? model_folder() / kYuNet.file : model;
    const std::string hash = file.empty() ? "" : host::sha256_of_file(file);
    if (hash != kYuNet.sha256) add("model", hash);
    add("min-face", min_face);
    add_zones("keep", keep);
    add("shape", static_cast<int>(shape));
    if (margin != kDefaultMargin) add("margin", fmt::to_string(margin));
  }

  void add_choice(const ResealOptions& choice) {
    const auto& [tracks, person, range] = choice;
    for (const std::uint32_t track : tracks) add("track", fmt::to_string(track));
    add("person", person != nullptr);
    for (const auto& [setting, moment] : {std::pair("from", range.from), {"to", range.to}}) {
      if (!moment) continue;
      const double* seconds = std::get_if<double>(&*moment);
      add(setting, seconds != nullptr ? fmt::to_string(*seconds)
                                      : precise_utc_text(std::get<WallTime>(*moment)));
    }
  }

  std::string hash() const {
    std::string all;
    for (const std::string& line : lines_) all += line;
    return host::sha256(all);
  }

 private:
  std::set<std::string> lines_;
};

}  // namespace

// The structured bindings stop compiling when an option is added, so that none is forgotten.
std::string encryption_recipe(const std::vector<PublicKey>& recipients,
                              const EncryptOptions& options) {
  const auto& [detection, regions, conceal, mask, encoding, faces, input, duration, segment,
               keep_location, sign, publish, hls, keep_people] = options;
  Recipe recipe;
  for (const PublicKey& key : recipients) recipe.add("recipient", key.text());
  recipe.add_detection(detection);
  for (const Region& box : regions.regions) {
    recipe.add("region", fmt::format("{},{},{},{},{},{}", box.frame, box.x, box.y, box.width,
                                     box.height, box.track));
  }
  recipe.add_zones("conceal", conceal);
  recipe.add("mask", static_cast<int>(mask));
  recipe.add_encoding(encoding);
  recipe.add("faces", name(faces.value_or(FaceCoding::Lossless)));
  recipe.add("input-format", input.format);
  for (const auto& [key, value] : input.settings) {
    recipe.add("input-option", fmt::format("{}={}", key, value));
  }
  recipe.add("live", input.live);
  recipe.add("duration", duration.value_or(0));
  recipe.add("segment", segment.value_or(0));
  recipe.add("keep-location", keep_location);
  for (const Person* person : keep_people) recipe.add("keep-person", person->fingerprint());
  if (sign) recipe.add("sign", sign->public_key().text());
  return recipe.hash();
}

// Every key that opens a recording gives the same output. `keep_going` changes none that is whole.
std::string decryption_recipe(const DecryptOptions& options) {
  const auto& [encoding, tracks, sheet, keep_going, person, range] = options;
  Recipe recipe;
  recipe.add_encoding(encoding);
  recipe.add_choice({tracks, person, range});
  return recipe.hash();
}

std::string resealing_recipe(const std::vector<PublicKey>& recipients,
                             const ResealOptions& options) {
  Recipe recipe;
  recipe.add("reseal", true);
  for (const PublicKey& key : recipients) recipe.add("recipient", key.text());
  recipe.add_choice(options);
  return recipe.hash();
}

}  // namespace faceveil
