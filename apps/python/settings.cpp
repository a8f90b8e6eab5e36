// A gallery's settings, and the readers of embeddings, ids and pairs.
#include "apps/python/bridge.hpp"
#include "faceveil/evaluation.hpp"
#include "faceveil/fit.hpp"
#include "faceveil/setup.hpp"

namespace faceveil::python {
namespace {

using Count = std::optional<std::size_t>;
using Score = std::optional<std::int32_t>;

void construct(GallerySettings* self, const GalleryPublicKey& key, nb::handle calibrate,
               const std::optional<std::vector<std::string>>& labels, Count dim,
               std::optional<std::string_view> encoding, std::vector<float> cuts, Count alpha,
               Count beta, Score threshold, Score identify_threshold, std::optional<double> fmr,
               std::optional<double> fpir) {
  constexpr EncodingKind kKinds[] = {EncodingKind::Lssc, EncodingKind::Bits, EncodingKind::Ternary};
  EncodingChoice choice = {.dim = dim, .alpha = alpha, .beta = beta, .cuts = std::move(cuts)};
  if (encoding) choice.kind = named<EncodingKind>("encoding", *encoding, kKinds);
  std::optional<Rows> sample;
  if (!calibrate.is_none()) sample.emplace(calibrate, "the sample's rows");
  std::optional<GallerySettings> made;
  LongCall().run([&] {
    made = make_settings(key, choice, {threshold, identify_threshold, fmr, fpir},
                         sample ? std::optional(**sample) : std::nullopt,
                         labels.value_or(std::vector<std::string>()));
  });
  new (self) GallerySettings(std::move(*made));
}

auto encode(const GallerySettings& settings, nb::handle table, bool probes) {
  const Rows rows(table, "the rows");
  const Encoding encoding = probes ? settings.encoding.for_probes() : settings.encoding;
  const bool ternary = encoding.kind() == EncodingKind::Ternary;
  const std::size_t shape[] = {(*rows).rows(), ternary ? encoding.dim() : encoding.bits()};
  std::vector<std::int8_t> values;
  LongCall().run([&] {
    const std::vector<std::uint8_t> packed = encoding.encode(*rows);
    values.reserve(shape[0] * shape[1]);
    for (std::size_t row = 0; row < shape[0]; ++row) {
      const auto bit = [&](std::size_t i) {
        return packed[row * encoding.bytes() + i / 8] >> i % 8 & 1;
      };
      for (std::size_t i = 0; i < shape[1]; ++i) {
        values.push_back(static_cast<std::int8_t>(ternary ? bit(2 * i) - bit(2 * i + 1) : bit(i)));
      }
    }
  });
  return to_numpy(std::move(values), shape);
}

void check(const GallerySettings& settings, nb::handle table,
           const std::optional<std::vector<std::string>>& ids) {
  const Rows rows(table, "the rows");
  LongCall().run([&] {
    if (ids) {
      require_enrolment_fit(settings.encoding, strangers_of(settings), *rows, *ids);
    } else {
      require_fit(profile_of(settings.encoding), *rows);
    }
    require_encodable(settings.encoding, *rows);
  });
}

Score value_of(const std::optional<Threshold>& threshold) {
  return threshold ? Score(threshold->value) : std::nullopt;
}

auto read_embeddings(const Path& path) {
  std::vector<float> values;
  std::size_t dim = 0;
  LongCall().run([&] {
    const Embeddings rows = Embeddings::load(path);
    dim = rows.dim();
    values.reserve(rows.rows() * dim);
    for (std::size_t row = 0; row < rows.rows(); ++row) {
      values.insert(values.end(), rows.row(row).begin(), rows.row(row).end());
    }
  });
  const std::size_t shape[] = {values.size() / dim, dim};
  return to_numpy(std::move(values), shape);
}

template <auto Load, class... More>
auto read_for_rows(const Path& path, nb::handle table, More... more) {
  const Rows rows(table, "the rows");
  const Unlocked unlocked;
  return Load(path, *rows, more...);
}

auto read_pairs(const Path& path, nb::handle table) {
  std::vector<std::int64_t> values;
  for (const auto& [a, b, same] : read_for_rows<load_pairs>(path, table)) {
    values.insert(values.end(), {static_cast<std::int64_t>(a), static_cast<std::int64_t>(b), same});
  }
  const std::size_t shape[] = {values.size() / 3, 3};
  return to_numpy(std::move(values), shape);
}

// The checks of faceveil/fit.hpp, for the galleries that are written in Python.
void bind_fit(nb::module_& module) {
  module.def(
      "_length_if_random",
      [](nb::handle sample) { return length_if_random(*Rows(sample, "the sample")); }, "sample"_a);
  module.def(
      "_require_fit",
      [](nb::handle table, const std::vector<float>& centre, const std::vector<float>& quartiles,
         std::optional<float> length) {
        if (!quartiles.empty() && quartiles.size() != 3 * centre.size()) {
          throw UsageError("there must be three quartiles for each value");
        }
        require_fit({centre, quartiles, length}, *Rows(table, "the rows"));
      },
      "rows"_a, "centre"_a, "quartiles"_a, "length"_a = nb::none());
  module.def(
      "_require_strangers",
      [](const std::vector<double>& distances, double median, double first_percentile,
         double people, std::string_view whose) {
        require_strangers(Strangers::from_percentile(median, first_percentile, people), distances,
                          whose);
      },
      "distances"_a, "median"_a, "first_percentile"_a, "people"_a, "whose"_a);
  module.def(
      "_require_few_matches",
      [](std::size_t matches, std::size_t comparisons, std::string_view whose) {
        require_strangers(matches, comparisons, whose);
      },
      "matches"_a, "comparisons"_a, "whose"_a);
}

}  // namespace

void bind_settings(nb::module_& module) {
  bind_fit(module);
  using Self = const GallerySettings&;
  const auto none = nb::none();
  nb::class_<GallerySettings>(
      module, "Settings", "A gallery's public key, encoding and thresholds. None of it is secret.")
      .def("__init__", construct, "key"_a, nb::kw_only(), "calibrate"_a = none, "labels"_a = none,
           "dim"_a = none, "encoding"_a = none, "cuts"_a = nb::tuple(), "alpha"_a = none,
           "beta"_a = none, "threshold"_a = none, "identify_threshold"_a = none, "fmr"_a = none,
           "fpir"_a = none)
      .def_static("parse", &GallerySettings::parse, "text"_a)
      .def_prop_ro("text", &GallerySettings::text)
      .def_prop_ro("key", [](Self self) { return self.key; })
      .def_prop_ro("encoding", [](Self self) { return name(self.encoding.kind()); })
      .def_prop_ro("dim", [](Self self) { return self.encoding.dim(); })
      .def_prop_ro("template_bytes", &GallerySettings::ciphertext_bytes)
      .def("encode", encode, "rows"_a, nb::kw_only(), "probes"_a = false,
           "The plain templates: a column for each bit, or for each ternary value.")
      .def("check", check, "rows"_a, "ids"_a = none,
           "Raises Error for rows that a gallery would refuse: as probes, or with their ids as an "
           "enrolment.")
      .def("verify_threshold", [](Self self) { return value_of(self.thresholds.verify()); })
      .def(
          "identify_threshold",
          [](Self self, std::uint64_t templates, Count beta) {
            return value_of(self.identify_threshold(templates, beta));
          },
          "templates"_a, "beta"_a = none)
      .def("out_of_reach", &GallerySettings::out_of_reach, "threshold"_a, "beta"_a = none,
           "Whether no face at all could reach that threshold.")
      .def(
          "__eq__", [](Self a, Self b) { return a.text() == b.text(); }, nb::is_operator())
      .def("__hash__", [](Self self) { return std::hash<std::string>()(self.text()); })
      .def("__getstate__", &GallerySettings::text)
      .def("__setstate__", [](GallerySettings& self, std::string_view text) {
        new (&self) GallerySettings(GallerySettings::parse(text));
      });

  module.def(
      "canonical_id",
      [](std::string_view id, bool is_new) {
        return canonical_id(id, is_new ? IdUse::New : IdUse::Lookup);
      },
      "id"_a, nb::kw_only(), "new"_a = false,
      "An id as galleries store and compare it. A new one may hold no invisible character.");
  module.def("_visible_id", visible_id, "id"_a);
  module.def("load_embeddings", read_embeddings, "path"_a, "Reads .npy, .npz, JSON or CSV.");
  module.def(
      "load_ids",
      [](const Path& path, nb::handle table, bool claims) {
        return read_for_rows<load_ids>(path, table, claims ? IdUse::Lookup : IdUse::New);
      },
      "path"_a, "rows"_a, nb::kw_only(), "claims"_a = false,
      "Reads each row's id: one to enrol, or with `claims` one to verify.");
  module.def("load_labels", read_for_rows<load_labels>, "path"_a, "rows"_a,
             "Reads each row's person.");
  module.def("load_pairs", read_pairs, "path"_a, "rows"_a, "Reads CSV with the columns a,b,same.");
}

}  // namespace faceveil::python
