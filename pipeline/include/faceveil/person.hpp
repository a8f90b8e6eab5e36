// Somebody to look for in recordings: see DecryptOptions::person, EncryptOptions::keep_people and
// docs/photos.md.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "faceveil/error.hpp"
#include "faceveil/photo_options.hpp"
#include "faceveil/video.hpp"

namespace faceveil {

// For one run at a time.
class Person {
 public:
  // Each photo shows that person. `threshold` is the cosine at which a face is theirs; a model that
  // no preset is named after has no default. Throws as PhotoEmbedder does.
  Person(std::vector<std::filesystem::path> photos, const PhotoOptions& options,
         std::optional<double> threshold = std::nullopt, int threads = 0);
  Person(const Person&) = delete;
  Person& operator=(const Person&) = delete;
  ~Person();

  const std::vector<std::filesystem::path>& photos() const { return photos_; }
  double threshold() const { return threshold_; }
  // The same for the same photos, model and threshold.
  std::string fingerprint() const;

 private:
  friend class PersonSearch;

  // The cosine with the nearest of the photos.
  double similarity(std::span<const float> embedding) const;

  std::vector<std::filesystem::path> photos_;
  std::unique_ptr<class Recogniser> recogniser_;
  double threshold_ = 0;
  std::vector<std::vector<float>> embeddings_;
};

// No face of a recording is surely the person's, so nothing was written.
class PersonAbsent : public Error {
 public:
  PersonAbsent(const std::string& message, VideoSummary summary)
      : Error(message), summary_(std::make_shared<const VideoSummary>(std::move(summary))) {}

  // Of the search.
  const VideoSummary& summary() const { return *summary_; }

 private:
  std::shared_ptr<const VideoSummary> summary_;
};

}  // namespace faceveil
