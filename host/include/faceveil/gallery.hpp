// Faces that are checked against encrypted templates, in a file or behind a server.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "faceveil/embeddings.hpp"
#include "faceveil/encoding.hpp"
#include "faceveil/engine.hpp"
#include "faceveil/error.hpp"
#include "faceveil/gallery_keys.hpp"
#include "faceveil/templates.hpp"
#include "faceveil/thresholds.hpp"

namespace faceveil {

// The network that made a gallery's embeddings from photos. Those of another do not compare.
struct FaceModel {
  std::string name;           // for people
  std::string sha256;         // of its file, in lower-case hexadecimal
  std::string preprocessing;  // how a face is cut out and scaled for it
  bool operator==(const FaceModel&) const = default;
};

// All that a client needs in order to encrypt for a gallery. None of it is secret.
struct GallerySettings {
  GalleryPublicKey key;
  Encoding encoding;
  Thresholds thresholds;
  std::optional<FaceModel> model;

  // JSON, as the gallery's file holds it. `parse` throws Error for anything else.
  std::string text() const;
  static GallerySettings parse(std::string_view text);

  // Not for idface.
  TemplateFormat format() const { return {key.scheme(), encoding.bits()}; }
  // The size of one encrypted template; under idface, its share of a full block.
  std::size_t ciphertext_bytes() const;

  // For a search among that many templates, with the encoding's own beta or another.
  std::optional<Threshold> identify_threshold(std::uint64_t templates,
                                              std::optional<std::size_t> beta = {}) const;
  // Whether not even an enrolled row could reach it. A calibration gives such a threshold if no
  // score is rare enough among strangers.
  bool out_of_reach(std::int32_t threshold, std::optional<std::size_t> beta = {}) const;
};

// What a program should tell its user where out_of_reach holds.
inline constexpr char kOutOfReach[] =
    "nobody can match: among so many templates, even the highest score at this `beta` is too "
    "common in strangers; raise `beta` or `fpir`, or use a stronger face model";

// An id that is not enrolled.
class UnknownId : public Error {
 public:
  using Error::Error;
};

// All the templates of an id that was claimed have been set aside as damaged.
class DamagedId : public Refused {
 public:
  explicit DamagedId(const std::string& id);
  const std::string& id() const { return *id_; }

 private:
  std::shared_ptr<const std::string> id_;
};

// Told of damaged templates each time that they are passed over. May run on any thread.
using OnDamage = std::function<void(const std::string& what)>;

struct GallerySize {
  std::uint64_t ids = 0, templates = 0;
  bool operator==(const GallerySize&) const = default;
};

struct Enrolled {
  std::string id;
  std::uint64_t templates = 0;
  bool operator==(const Enrolled&) const = default;
};

struct Match {
  std::size_t probe = 0;  // its row
  std::string id;         // empty if `identify` found nobody
  bool match = false;
  std::optional<std::int32_t> score;  // of the id's best template, if scores were asked for
  bool operator==(const Match&) const = default;
};

// Told how much of the work is done. An exception from it cancels the call, which changes nothing.
// It must not use the gallery.
using GalleryProgress = std::function<void(std::uint64_t done, std::uint64_t total)>;

struct MatchOptions {
  std::size_t top = 1;  // the most ids that `identify` gives for a probe
  // These two are for whoever holds the secret key; a server's client throws UsageError.
  std::optional<std::int32_t> threshold;  // in place of the gallery's
  bool scores = false;
  GalleryProgress progress;
  std::optional<std::size_t> beta;  // for `identify` under idface, in place of the encoding's
  // Called if `identify` has had to pass over damaged templates, and so may have missed someone.
  // Without it, a server's client then throws Refused unless every probe has matched.
  std::function<void()> on_incomplete;
};

// Ids go through canonical_id. Every call throws Error for bad input, naming the row; and for faces
// that do not fit the gallery's calibration, among which strangers would match.
class Gallery {
 public:
  virtual ~Gallery() = default;

  virtual const GallerySettings& settings() const = 0;
  virtual GallerySize size() = 0;
  // In the order of the ids' bytes.
  virtual std::vector<Enrolled> list() = 0;

  // Adds each row to its id, new or not: all of them durably, or none.
  virtual void enroll(const Embeddings& rows, std::span<const std::string> ids,
                      const GalleryProgress& progress) = 0;
  // Erases the ids, and returns how many templates they had. If one is unknown, nothing is erased.
  virtual std::uint64_t remove(std::span<const std::string> ids) = 0;
  // Erases one. An id's templates count from 1, in the order of their enrolment. Throws UnknownId.
  virtual void remove_template(const std::string& id, std::uint64_t number) = 0;
  // Throws UnknownId; and Error if `to` is enrolled, whose holder could then pass as `from`.
  virtual void rename(const std::string& from, const std::string& to) = 0;
  // Forgets the failed attempts that the gallery's server has counted against these ids and these
  // of its clients. If one is unknown it throws UnknownId, and forgets nothing.
  virtual void unlock(std::span<const std::string> ids, std::span<const std::string> clients) = 0;

  // With no threshold anywhere, both throw UsageError; or, asked for scores, they match nobody.
  // One result for each probe, against the id that it claims. Throws UnknownId.
  virtual std::vector<Match> verify(const Embeddings& probes, std::span<const std::string> ids,
                                    const MatchOptions& options) = 0;
  // For each probe in turn, the ids that match, best first, or else one result with an empty id.
  // With scores, the best ids whether they match or not. Ties go to the id whose bytes come first.
  virtual std::vector<Match> identify(const Embeddings& probes, const MatchOptions& options) = 0;
};

// The rows that `identify` takes for another id than their own, each with the best such id. Throws
// Refused if damage keeps it from telling.
std::vector<Match> find_duplicates(Gallery& gallery, const Embeddings& rows,
                                   std::span<const std::string> ids);

// Writes an empty gallery with mode 0600. Throws Error if the file exists, unless `overwrite`.
void create_gallery(const std::filesystem::path& path, const GallerySettings& settings,
                    bool overwrite = false);

// Only `verify`, `identify` and, under idface, `remove` need the key. Throws Refused if it is not
// the gallery's. The result may be shared by threads. Without `on_damage`, any call that meets a
// damaged template throws Refused.
std::unique_ptr<Gallery> open_gallery(Engine& engine, const std::filesystem::path& path,
                                      const std::optional<GallerySecretKey>& key = std::nullopt,
                                      const OnDamage& on_damage = {});

struct GalleryCheck {
  struct Damaged {
    std::string id;            // empty if that is what was lost
    std::uint64_t number = 0;  // as remove_template takes it
    bool operator==(const Damaged&) const = default;
  };
  GallerySize size;
  std::vector<Damaged> damaged;
};

// Reads all of a gallery, which may be in use. With the key it also decrypts each template, and
// counts as damaged one that no face could give. Throws Refused for damage to anything else.
GalleryCheck check_gallery(Engine& engine, const std::filesystem::path& path,
                           const std::optional<GallerySecretKey>& key = std::nullopt);

// Copies a gallery as it is at one moment, with mode 0600: under idface, both files. Throws
// Refused, and writes nothing, if it is damaged.
GallerySize backup_gallery(Engine& engine, const std::filesystem::path& path,
                           const std::filesystem::path& output, bool overwrite = false,
                           const GalleryProgress& progress = {});

// Encrypts every template afresh for `new_key`: all or nothing, and no old ciphertext stays in the
// file. Kyber and Saber may replace each other, but not idface. Throws Refused if `old_key` is not
// the gallery's.
void rekey_gallery(Engine& engine, const std::filesystem::path& path,
                   const GallerySecretKey& old_key, const GalleryPublicKey& new_key,
                   const GalleryProgress& progress = {});

}  // namespace faceveil
