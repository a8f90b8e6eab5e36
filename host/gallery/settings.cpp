// A gallery's settings as JSON. docs/formats/gallery.md lists the fields.
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "faceveil/gallery.hpp"
#include "host/gallery/store/schema.hpp"
#include "kernels/idface/params.hpp"

namespace faceveil {
namespace {

using Json = nlohmann::json;
using Points = std::vector<FalseMatchCurve::Point>;

template <class T>
std::vector<T> copied(std::span<const T> values) {
  return {values.begin(), values.end()};
}

Json to_json(const Encoding& encoding) {
  Json json = {{"kind", name(encoding.kind())}, {"dim", encoding.dim()}};
  if (encoding.kind() != EncodingKind::Bits) json["centre"] = copied(encoding.centre());
  if (encoding.kind() == EncodingKind::Lssc) json["cuts"] = copied(encoding.cuts());
  if (encoding.kind() == EncodingKind::Ternary) {
    json["alpha"] = encoding.alpha();
    json["beta"] = encoding.beta();
  }
  if (const auto length = encoding.sample_length()) json["sample_length"] = *length;
  return json;
}

Encoding parse_kind(const Json& json) {
  const std::string kind = json.at("kind");
  if (kind == name(EncodingKind::Bits)) return Encoding::ready_bits(json.at("dim"));
  if (kind == name(EncodingKind::Lssc)) {
    return Encoding::lssc(json.at("centre").get<std::vector<float>>(),
                          json.at("cuts").get<std::vector<float>>());
  }
  if (kind == name(EncodingKind::Ternary)) {
    return Encoding::ternary(json.at("centre").get<std::vector<float>>(),
                             json.at("alpha").get<std::size_t>(),
                             json.at("beta").get<std::size_t>());
  }
  throw Error(fmt::format("the encoding {:?} needs a later release", kind));
}

Encoding parse_encoding(const Json& json) {
  Encoding encoding = parse_kind(json);
  if (const auto length = json.find("sample_length"); length != json.end()) {
    encoding.set_sample_length(length->get<float>());
  }
  return encoding;
}

Json to_json(const Points& points) {
  Json json = Json::array();
  for (const auto& [threshold, rate, miss_rate] : points) {
    json.push_back({threshold, rate});
    if (miss_rate) json.back().push_back(*miss_rate);
  }
  return json;
}

Json to_json(const Thresholds& thresholds) {
  Json json = {{"fmr", thresholds.fmr}, {"fpir", thresholds.fpir}};
  if (thresholds.given_verify) json["verify"] = *thresholds.given_verify;
  if (thresholds.given_identify) json["identify"] = *thresholds.given_identify;
  if (const auto& curve = thresholds.curve) {
    json["curve"] = {{"points", to_json(curve->points)},
                     {"measured_to", curve->measured_to},
                     {"people", curve->people},
                     {"pairs", curve->pairs},
                     {"labelled", curve->labelled}};
    for (const auto& [beta, points] : curve->by_beta) {
      json["curve"]["by_beta"].push_back({{"beta", beta}, {"points", to_json(points)}});
    }
  }
  return json;
}

double parse_rate(const Json& json) {
  const double rate = json;
  if (rate < 0 || rate > 1) throw Error(fmt::format("the rate {} is not from 0 to 1", rate));
  return rate;
}

Points parse_points(const Json& json) {
  Points points;
  for (const Json& point : json) {
    points.push_back({point.at(0), parse_rate(point.at(1))});
    if (point.size() > 2) points.back().miss_rate = parse_rate(point[2]);
  }
  return points;
}

Thresholds parse_thresholds(const Json& json) {
  Thresholds thresholds{.fmr = parse_rate(json.at("fmr")), .fpir = parse_rate(json.at("fpir"))};
  if (json.contains("verify")) thresholds.given_verify = json["verify"].get<std::int32_t>();
  if (json.contains("identify")) thresholds.given_identify = json["identify"].get<std::int32_t>();
  if (const auto curve = json.find("curve"); curve != json.end()) {
    thresholds.curve = {.points = parse_points(curve->at("points")),
                        .measured_to = curve->at("measured_to"),
                        .people = curve->at("people"),
                        .pairs = curve->at("pairs"),
                        .labelled = curve->at("labelled")};
    for (const Json& one : curve->value("by_beta", Json::array())) {
      thresholds.curve->by_beta[one.at("beta")] = parse_points(one.at("points"));
    }
  }
  return thresholds;
}

std::optional<FaceModel> parse_model(const Json& settings) {
  const auto model = settings.find("model");
  if (model == settings.end()) return std::nullopt;
  return FaceModel{model->at("name"), model->at("sha256"), model->at("preprocessing")};
}

}  // namespace

std::string GallerySettings::text() const {
  Json json = {
      {"key", key.text()}, {"encoding", to_json(encoding)}, {"thresholds", to_json(thresholds)}};
  if (model) {
    json["model"] = {
        {"name", model->name}, {"sha256", model->sha256}, {"preprocessing", model->preprocessing}};
  }
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

GallerySettings GallerySettings::parse(std::string_view text) {
  const auto unreadable = [](const std::exception& error) {
    return Error(fmt::format("the gallery's settings cannot be read: {}", error.what()));
  };
  try {
    const Json json = Json::parse(text);
    GallerySettings settings = {GalleryPublicKey::parse(json.at("key").get<std::string>()),
                                parse_encoding(json.at("encoding")),
                                parse_thresholds(json.at("thresholds")), parse_model(json)};
    host::require_consistent(settings);
    return settings;
  } catch (const Json::exception& error) {
    throw unreadable(error);
  } catch (const Error& error) {
    throw unreadable(error);
  }
}

std::size_t GallerySettings::ciphertext_bytes() const {
  if (key.scheme() != GalleryScheme::IdFace) return format().encrypted_bytes();
  return encoding.dim() * sizeof(kernels::idface::Ciphertext) / kernels::idface::kN;
}

std::optional<Threshold> GallerySettings::identify_threshold(
    std::uint64_t templates, std::optional<std::size_t> beta) const {
  std::optional<Threshold> threshold = beta.value_or(encoding.beta()) == encoding.beta()
                                           ? thresholds.identify(templates)
                                           : thresholds.identify(templates, *beta);
  if (threshold && out_of_reach(threshold->value, beta)) {
    threshold->rate = 0;
    threshold->miss_rate = 1;
  }
  return threshold;
}

bool GallerySettings::out_of_reach(std::int32_t threshold, std::optional<std::size_t> beta) const {
  return encoding.kind() == EncodingKind::Ternary &&
         std::cmp_greater(threshold, std::min(encoding.alpha(), beta.value_or(encoding.beta())));
}

void host::require_consistent(const GallerySettings& settings) {
  const GalleryScheme scheme = settings.key.scheme();
  const EncodingKind kind = settings.encoding.kind();
  if ((scheme == GalleryScheme::IdFace) == (kind == EncodingKind::Ternary)) return;
  throw UsageError(fmt::format(
      "a {} key does not go with the encoding '{}': idface, and no other scheme, takes 'ternary'",
      name(scheme), name(kind)));
}

}  // namespace faceveil
