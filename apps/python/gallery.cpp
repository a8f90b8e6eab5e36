// Galleries: in a file, with the key here or elsewhere, or behind the servers.
#include <mutex>

#include "apps/python/bridge.hpp"
#include "faceveil/key_file.hpp"
#include "faceveil/key_holder.hpp"
#include "faceveil/service.hpp"
#include "faceveil/setup.hpp"

namespace faceveil::python {
namespace {

using Ids = std::vector<std::string>;
using Score = std::optional<std::int32_t>;

class OpenGallery {
 public:
  OpenGallery(SharedEngine engine, const std::function<std::unique_ptr<Gallery>(Engine&)>& open)
      : engine_(or_default(std::move(engine))) {
    LongCall().run([&] { held_->gallery = open(*engine_); });
  }

  // Calls that are under way keep it open until they end.
  void close() const {
    const Unlocked unlocked;
    std::shared_ptr<Gallery> last;
    const std::lock_guard lock(held_->mutex);
    last.swap(held_->gallery);
  }

  GallerySettings settings() const { return gallery()->settings(); }

  std::pair<std::uint64_t, std::uint64_t> size() const {
    GallerySize size;
    run(LongCall(), [&](LongCall&) { size = gallery()->size(); });
    return {size.ids, size.templates};
  }

  nb::dict ids() const {
    std::vector<Enrolled> list;
    run(LongCall(), [&](LongCall&) { list = gallery()->list(); });
    nb::dict all;
    for (const auto& [id, templates] : list) all[nb::cast(id)] = templates;
    return all;
  }

  bool contains(nb::handle id) const {
    std::string wanted;
    try {
      if (!nb::try_cast(id, wanted)) return false;
      wanted = canonical_id(wanted, IdUse::Lookup);
    } catch (const Error&) {
      return false;
    }
    bool found = false;
    run(LongCall(), [&](LongCall&) {
      found = std::ranges::binary_search(gallery()->list(), wanted, {}, &Enrolled::id);
    });
    return found;
  }

  nb::object duplicates(nb::handle table, const Ids& ids) const {
    const Rows rows(table, "the rows");
    return nb::list(matches({}, nb::none(), [&](const MatchOptions& /*options*/) {
      return find_duplicates(*gallery(), *rows, ids);
    }));
  }

  void enroll(nb::handle table, const Ids& ids, nb::handle progress) const {
    const Rows rows(table, "the rows");
    run(
        LongCall(progress),
        [&](LongCall& call) { gallery()->enroll(*rows, ids, call.cancelling_progress()); },
        "It came too late: the rows are enrolled.");
  }

  std::uint64_t remove(const Ids& ids) const {
    std::uint64_t templates = 0;
    run(
        LongCall(), [&](LongCall&) { templates = gallery()->remove(ids); },
        "It came too late: the ids are removed.");
    return templates;
  }

  void remove_template(const std::string& id, std::uint64_t number) const {
    run(
        LongCall(), [&](LongCall&) { gallery()->remove_template(id, number); },
        "It came too late: the template is removed.");
  }

  void rename(const std::string& from, const std::string& to) const {
    run(
        LongCall(), [&](LongCall&) { gallery()->rename(from, to); },
        "It came too late: the id is renamed.");
  }

  void unlock(const Ids& ids, const Ids& clients) const {
    run(LongCall(), [&](LongCall&) { gallery()->unlock(ids, clients); });
  }

  nb::object verify(nb::handle table, const Ids& ids, Score threshold, bool scores,
                    nb::handle progress) const {
    const Rows probes(table, "the probes");
    return matches(
        {.threshold = threshold, .scores = scores}, progress,
        [&](const MatchOptions& options) { return gallery()->verify(*probes, ids, options); });
  }

  nb::object identify(nb::handle table, std::int64_t top, std::optional<std::size_t> beta,
                      Score threshold, bool scores, nb::handle progress) const {
    constexpr std::int64_t kMostTop = 1'000'000;
    if (top < 1 || top > kMostTop)
      throw UsageError(fmt::format("top must be from 1 to {}", kMostTop));
    const Rows probes(table, "the probes");
    const std::shared_ptr<Gallery> open = gallery();
    if (!threshold && open->settings().thresholds.curve) {
      const auto stored = open->settings().identify_threshold(size().second, beta);
      if (stored && open->settings().out_of_reach(stored->value, beta)) log("warning", kOutOfReach);
    }
    return matches({.top = static_cast<std::size_t>(top),
                    .threshold = threshold,
                    .scores = scores,
                    .beta = beta},
                   progress, [&](const MatchOptions& options) {
                     return gallery()->identify(*probes, options);
                   });
  }

 private:
  struct Held {
    std::mutex mutex;
    std::shared_ptr<Gallery> gallery;
  };

  std::shared_ptr<Gallery> gallery() const {
    const std::lock_guard lock(held_->mutex);
    if (!held_->gallery) throw UsageError("the gallery is closed");
    return held_->gallery;
  }

  // Callbacks run on the work's own thread, which may hold the gallery's lock.
  void run(LongCall call, const std::function<void(LongCall&)>& work,
           const char* note = nullptr) const {
    static thread_local const OpenGallery* calling_back = nullptr;
    if (calling_back == this) throw UsageError("a gallery's callback must not use that gallery");
    call.run(
        [&] {
          calling_back = this;
          work(call);
        },
        note);
  }

  nb::object matches(MatchOptions options, nb::handle progress,
                     const std::function<std::vector<Match>(const MatchOptions&)>& work) const {
    check_threshold(options.threshold, gallery()->settings().encoding, options.beta);
    std::vector<Match> found;
    run(LongCall(progress), [&](LongCall& call) {
      options.progress = call.cancelling_progress();
      found = work(options);
    });
    const nb::object type = python_type("Match");
    nb::list all;
    for (const auto& [probe, id, match, score] : found) {
      all.append(type(probe, id.empty() ? nb::none() : nb::cast(id), match, score));
    }
    return python_type("Matches")(all);
  }

  SharedEngine engine_;
  std::unique_ptr<Held> held_ = std::make_unique<Held>();
};

// The library copies and drops a callback without the GIL.
AskKeyHolder asking(nb::handle callable) {
  const std::shared_ptr<nb::object> held(new nb::object(nb::borrow(callable)), [](nb::object* it) {
    const nb::gil_scoped_acquire gil;
    delete it;
  });
  return [held](std::string_view question) {
    const nb::gil_scoped_acquire gil;
    const nb::bytes answer((*held)(nb::bytes(question.data(), question.size())));
    return std::string(answer.c_str(), answer.size());
  };
}

OpenGallery open(const Path& path, nb::handle key, SharedEngine engine) {
  if (PyCallable_Check(key.ptr()) != 0) {
    const AskKeyHolder ask = asking(key);
    return {std::move(engine), [&](Engine& on) { return open_keyless_gallery(on, path, ask); }};
  }
  std::optional<GallerySecretKey> secret;
  if (!nb::try_cast(key, secret)) {
    throw nb::type_error(
        "key must be a GallerySecretKey, a function that asks a KeyHolder, or None");
  }
  return {std::move(engine), [&](Engine& on) { return open_gallery(on, path, secret); }};
}

OpenGallery create(const Path& path, const GallerySettings& settings,
                   const std::optional<GallerySecretKey>& key, bool overwrite,
                   SharedEngine engine) {
  if (key && key->public_key() != settings.key)
    throw Refused("the key is not that of the settings");
  return {std::move(engine), [&](Engine& on) {
            // Only then, for reading a gallery's file would drop this process's locks on it.
            if (overwrite && is_key_file(path))
              throw Error(path.string() + " is a key file, which is never overwritten");
            create_gallery(path, settings, overwrite);
            return open_gallery(on, path, key);
          }};
}

OpenGallery connect(std::string_view address, const Path& tls,
                    const std::optional<GalleryPublicKey>& expected_key,
                    const std::optional<GalleryPublicKey>& next_key, int timeout,
                    SharedEngine engine) {
  if (timeout < 1) throw UsageError("timeout must be at least one second");
  if (constexpr std::string_view kScheme = "grpcs://"; address.starts_with(kScheme)) {
    address.remove_prefix(kScheme.size());
  }
  return {std::move(engine), [&](Engine& on) {
            return connect_gallery(on, std::string(address),
                                   {tls, expected_key, std::chrono::seconds(timeout), next_key});
          }};
}

void rekey(const Path& path, const GallerySecretKey& old_key, const GalleryPublicKey& new_key,
           nb::handle progress, SharedEngine engine) {
  engine = or_default(std::move(engine));
  LongCall call(progress);
  call.run([&] { rekey_gallery(*engine, path, old_key, new_key, call.cancelling_progress()); },
           "It came too late: the gallery has the new key.");
}

class Holder {
 public:
  Holder(const GallerySecretKey& key, const GallerySettings& settings, SharedEngine engine)
      : engine_(or_default(std::move(engine))) {
    const Unlocked unlocked;
    holder_.emplace(*engine_, key, settings);
  }

  nb::bytes answer(const nb::bytes& question) const {
    const std::string_view asked(question.c_str(), question.size());
    std::string said;
    {
      const Unlocked unlocked;
      said = holder_->answer(asked);
    }
    return nb::bytes(said.data(), said.size());
  }

 private:
  SharedEngine engine_;
  std::optional<KeyHolder> holder_;
};

}  // namespace

void bind_gallery(nb::module_& module) {
  const auto none = nb::none();
  nb::class_<OpenGallery>(module, "Gallery",
                          "Faces that are never stored in the clear. Threads may share it.")
      .def(
          "__init__",
          [](OpenGallery* self, const Path& path, nb::handle key, SharedEngine engine) {
            new (self) OpenGallery(open(path, key, std::move(engine)));
          },
          "path"_a, "key"_a = none, nb::kw_only(), "engine"_a = none)
      .def_static("create", create, "path"_a, "settings"_a, "key"_a = none, nb::kw_only(),
                  "overwrite"_a = false, "engine"_a = none, "Makes an empty gallery, and opens it.")
      .def_static(
          "connect", connect, "address"_a, "tls"_a, nb::kw_only(), "expected_key"_a = none,
          "next_key"_a = none, "timeout"_a = ClientOptions().timeout.count(), "engine"_a = none,
          "The gallery of the server at HOST:PORT. `tls` is the folder of the caller's identity.")
      .def_prop_ro("settings", &OpenGallery::settings)
      .def("close", &OpenGallery::close)
      .def("__enter__", [](nb::handle self) { return self; })
      .def(
          "__exit__",
          [](const OpenGallery& self, nb::handle, nb::handle, nb::handle) { self.close(); },
          "kind"_a.none(), "error"_a.none(), "traceback"_a.none())
      .def("__len__", [](const OpenGallery& self) { return self.size().first; })
      .def("__bool__", [](const OpenGallery& /*self*/) { return true; })
      .def("__contains__", &OpenGallery::contains, "id"_a.none())
      .def("duplicates", &OpenGallery::duplicates, "rows"_a, "ids"_a)
      .def("remove_template", &OpenGallery::remove_template, "id"_a, "number"_a)
      .def("rename", &OpenGallery::rename, "old"_a, "new"_a)
      .def("size", &OpenGallery::size, "The numbers of ids and of templates.")
      .def("ids", &OpenGallery::ids, "Each id's number of templates.")
      .def("enroll", &OpenGallery::enroll, "rows"_a, "ids"_a, nb::kw_only(), "progress"_a = none,
           "Adds each row to its id, new or not: all of them, or none.")
      .def("remove", &OpenGallery::remove, "ids"_a,
           "Erases the ids, or none if one is unknown. Returns how many templates they had.")
      .def("unlock", &OpenGallery::unlock, "ids"_a = Ids(), nb::kw_only(), "clients"_a = Ids(),
           "Forgets the failed attempts that the gallery's server has counted against these.")
      .def("verify", &OpenGallery::verify, "probes"_a, "ids"_a, nb::kw_only(), "threshold"_a = none,
           "scores"_a = false, "progress"_a = none,
           "One Match for each probe, against the id that it claims.")
      .def("identify", &OpenGallery::identify, "probes"_a, nb::kw_only(), "top"_a = 1,
           "beta"_a = none, "threshold"_a = none, "scores"_a = false, "progress"_a = none,
           "For each probe the ids that match, best first, or else one Match with no id. With "
           "scores, the best ids whether they match or not.");
  nb::class_<Holder>(module, "KeyHolder",
                     "Answers the questions of a Gallery that has a function in place of its key.")
      .def(nb::init<const GallerySecretKey&, const GallerySettings&, SharedEngine>(), "key"_a,
           "settings"_a, nb::kw_only(), "engine"_a = none)
      .def("answer", &Holder::answer, "question"_a);
  module.def("rekey", rekey, "path"_a, "old_key"_a, "new_key"_a, nb::kw_only(), "progress"_a = none,
             "engine"_a = none, "Encrypts a gallery afresh for another key: all or nothing.");
}

}  // namespace faceveil::python
