// Both servers as real programs, on free ports of loopback, with a gallery of 384-bit rows.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "faceveil/service.hpp"
#include "faceveil/templates.hpp"
#include "matching.grpc.pb.h"
#include "tests/service/raw_channel.hpp"
#include "tests/support/files.hpp"
#include "tests/support/process.hpp"

namespace faceveil::test {

using Words = std::vector<std::string>;

inline constexpr std::size_t kBits = 384;
inline constexpr int kThreshold = 100, kSearchThreshold = 90;

// Faces as rows of 0 and 1. Two people differ in about 192 bits.
struct Faces {
  // The person's face with its first `flips` bits flipped, under the id "pN" unless one is given.
  Faces& add(std::size_t person, std::size_t flips = 0, const std::string& id = {});
  static Faces people(std::size_t first, std::size_t count);

  Embeddings rows() const { return {values, kBits}; }

  std::vector<float> values;
  Words ids;
};

// Polls for up to a minute, and returns whether the condition came true.
[[nodiscard]] bool eventually(const std::function<bool()>& condition);

// A program in the background, which ends with this object or this thread at the latest.
class Background {
 public:
  // Its two streams go to `stem` with ".out" and ".err".
  Background(const Words& command, const std::filesystem::path& stem);
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  ~Background();

  // Waits for `text` on its standard error, and returns the rest of that line. Throws if it ends.
  std::string await(const std::string& text);
  void signal(int number) const;
  Outcome wait();
  // Sends the signal, and waits.
  Outcome end(int number);

  std::string out() const { return read_file(stem_ + ".out"); }
  std::string err() const { return read_file(stem_ + ".err"); }
  pid_t pid() const { return pid_; }

 private:
  std::string stem_;
  pid_t pid_;
};

// Its folder holds certs/, main.key, main.pub and faces.db.
class Deployment {
 public:
  explicit Deployment(GalleryScheme scheme = GalleryScheme::Kyber512);

  // A server that is started again takes the port that it had. Both log to the standard output.
  void start_keys(const Words& arguments = {"faces.db", "-i", "main.key"});
  void start_gallery(const Words& arguments = {});
  void start(const Words& gallery_arguments = {});
  bool serving() const;

  // Runs faceveil-match in the folder.
  Outcome run(Words arguments) const;
  // Writes NAME.csv and NAME.txt.
  void write(const std::string& name, const Faces& faces) const;

  std::filesystem::path tls(const std::string& identity) const { return dir / "certs" / identity; }
  std::unique_ptr<Gallery> client(const std::string& identity = "admin");
  std::unique_ptr<Gallery> embedded();

  // For speaking the protocol by hand.
  std::unique_ptr<service::RawChannel> channel(const std::string& identity,
                                               Role server = Role::GalleryServer) const;
  std::string encrypt(const Faces& faces) const;
  v1::VerifyRequest verify_request(const Faces& faces) const;

  TempDir dir;
  Engine engine;
  GallerySecretKey key;
  GallerySettings settings;
  std::string tag;
  std::string keys_address = "127.0.0.1:0", gallery_address = "127.0.0.1:0";
  std::optional<Background> keys, gallery;
};

// A deadline that no sound test reaches.
service::Deadline soon();

}  // namespace faceveil::test
