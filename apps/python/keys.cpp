// Key pairs, for recordings and for galleries. Public keys pickle, and secret ones do not.
#include "faceveil/keys.hpp"

#include "apps/python/bridge.hpp"
#include "faceveil/core_dumps.hpp"
#include "faceveil/gallery_keys.hpp"
#include "faceveil/key_file.hpp"

namespace faceveil::python {
namespace {

using Phrase = std::optional<std::string_view>;

PassphraseSource source_of(Phrase phrase) {
  return [phrase] {
    if (!phrase) throw UsageError("the key is locked; give its passphrase");
    return Passphrase(*phrase);
  };
}

template <class Public>
void bind_public(nb::module_& module, const char* title, const char* doc) {
  nb::class_<Public>(module, title, doc)
      .def_static("load", &Public::load, "path"_a, WithoutGil())
      .def_static("parse", &Public::parse, "text"_a)
      .def_prop_ro("scheme", [](const Public& key) { return name(key.scheme()); })
      .def_prop_ro("fingerprint", &Public::fingerprint)
      .def_prop_ro("text", &Public::text)
      .def(
          "__eq__", [](const Public& a, const Public& b) { return a.text() == b.text(); },
          nb::is_operator())
      .def("__hash__",
           [](const Public& key) { return std::hash<std::string>()(key.fingerprint()); })
      .def("__repr__",
           [title](const Public& key) {
             return fmt::format("<{} {} {}>", title, name(key.scheme()), key.fingerprint());
           })
      .def("__getstate__", &Public::text)
      .def("__setstate__",
           [](Public& key, std::string_view text) { new (&key) Public(Public::parse(text)); });
}

// Returns the schemes' names.
template <class Secret, class Scheme>
nb::tuple bind_secret(nb::module_& module, const char* title, const char* doc,
                      std::span<const Scheme> schemes, Scheme usual) {
  const auto save = [](const Secret& key, const Path& stem, Phrase phrase) {
    Path bare = stem;
    if (bare.extension() == ".key" || bare.extension() == ".pub") bare.replace_extension();
    if (!bare.has_filename()) throw UsageError("a key pair needs a name, such as 'alice'");
    key.save(Path(bare) += ".key", Path(bare) += ".pub",
             phrase ? std::optional(Passphrase(*phrase)) : std::nullopt);
  };
  nb::class_<Secret>(module, title, doc)
      .def_static(
          "generate",
          [schemes](std::string_view scheme) {
            forbid_core_dumps();
            return Secret::generate(named("scheme", scheme, schemes));
          },
          "scheme"_a = name(usual), WithoutGil())
      .def_static(
          "load",
          [](const Path& path, Phrase phrase) {
            forbid_core_dumps();
            return Secret::load(path, source_of(phrase));
          },
          "path"_a, "passphrase"_a = nb::none(), WithoutGil())
      .def_static(
          "parse",
          [](std::string_view text, Phrase phrase) {
            forbid_core_dumps();
            return Secret::parse(text, source_of(phrase));
          },
          "text"_a, "passphrase"_a = nb::none(), WithoutGil())
      .def_prop_ro("public_key", &Secret::public_key, nb::rv_policy::copy)
      .def("save", save, "name"_a, "passphrase"_a = nb::none(), WithoutGil(),
           "Writes NAME.key, with mode 0600, and NAME.pub. It never overwrites either.")
      .def("__reduce__", [](const Secret&) {
        throw nb::type_error("a secret key cannot be pickled; load it where it is needed");
      });
  nb::list names;
  for (const Scheme scheme : schemes) names.append(name(scheme));
  return nb::tuple(names);
}

}  // namespace

void bind_keys(nb::module_& module) {
  module.def("_is_key_file", is_key_file, "path"_a);
  module.def("_forbid_core_dumps", forbid_core_dumps);
  bind_public<PublicKey>(module, "PublicKey", "Hides faces, and cannot bring them back.");
  bind_public<GalleryPublicKey>(module, "GalleryPublicKey", "Encrypts templates.");
  module.attr("SCHEMES") = bind_secret<SecretKey, Scheme>(module, "SecretKey", "Restores faces.",
                                                          kSchemes, Scheme::NewHope1024);
  module.attr("GALLERY_SCHEMES") = bind_secret<GallerySecretKey, GalleryScheme>(
      module, "GallerySecretKey", "Compares, and could reveal, templates.", kGallerySchemes,
      GalleryScheme::Kyber768);
}

}  // namespace faceveil::python
