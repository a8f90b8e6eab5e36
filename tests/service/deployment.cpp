#include "tests/service/deployment.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <random>
#include <thread>

#include "host/service/protocol.hpp"

namespace faceveil::test {
namespace {

Words joined(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Under idface the bits become signs, so that the same faces match.
GallerySettings settings_for(const GalleryPublicKey& key) {
  if (key.scheme() != GalleryScheme::IdFace) {
    return {key,
            Encoding::ready_bits(kBits),
            {.given_verify = kThreshold, .given_identify = kSearchThreshold}};
  }
  return {key,
          Encoding::ternary(std::vector(kBits, 0.036F), kBits, kBits),
          {.given_verify = kBits - 2 * kThreshold, .given_identify = kBits - 2 * kSearchThreshold}};
}

}  // namespace

Faces& Faces::add(std::size_t person, std::size_t flips, const std::string& id) {
  std::mt19937_64 random(person);
  for (std::size_t bit = 0; bit < kBits; ++bit) {
    values.push_back((random() % 2 == 1) != (bit < flips) ? 1 : 0);
  }
  ids.push_back(id.empty() ? "p" + std::to_string(person) : id);
  return *this;
}

Faces Faces::people(std::size_t first, std::size_t count) {
  Faces faces;
  for (std::size_t person = first; person < first + count; ++person) faces.add(person);
  return faces;
}

service::Deadline soon() { return service::Clock::now() + std::chrono::minutes(1); }

bool eventually(const std::function<bool()>& condition) {
  for (const auto end = soon(); service::Clock::now() < end;) {
    if (condition()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return false;
}

Background::Background(const Words& command, const std::filesystem::path& stem) : stem_(stem) {
  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  const std::string folder = stem.parent_path();
  constexpr int kFlags = O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC;
  const int out_file = open((stem_ + ".out").c_str(), kFlags, 0600);
  const int err_file = open((stem_ + ".err").c_str(), kFlags, 0600);
  pid_ = fork();
  if (pid_ == 0) {
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && chdir(folder.c_str()) == 0 &&
        dup2(out_file, STDOUT_FILENO) >= 0 && dup2(err_file, STDERR_FILENO) >= 0) {
      execvp(arguments[0], arguments.data());
    }
    _exit(127);
  }
  close(out_file);
  close(err_file);
  if (pid_ < 0) throw Error("cannot start " + command[0]);
}

Background::~Background() {
  if (pid_ <= 0) return;
  signal(SIGKILL);
  waitpid(pid_, nullptr, 0);
}

std::string Background::await(const std::string& text) {
  std::string said;
  const auto line_end = [&] { return said.find('\n', said.find(text)); };
  const bool settled = eventually([&] {
    siginfo_t ended{};
    waitid(P_PID, pid_, &ended, WEXITED | WNOHANG | WNOWAIT);
    said = err();
    return line_end() != std::string::npos || ended.si_pid != 0;
  });
  if (!settled || line_end() == std::string::npos) throw Error("no '" + text + "' in: " + said);
  return said.substr(0, line_end()).substr(said.find(text) + text.size());
}

void Background::signal(int number) const {
  if (pid_ > 0) kill(pid_, number);
}

Outcome Background::wait() {
  int status = 0;
  rusage usage{};
  if (pid_ <= 0 || wait4(pid_, &status, 0, &usage) < 0) throw Error("nothing to wait for");
  pid_ = 0;
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), out(), err(),
          usage.ru_maxrss};
}

Outcome Background::end(int number) {
  signal(number);
  return wait();
}

Deployment::Deployment(GalleryScheme scheme)
    : engine({.backend = Backend::Simd}),
      key(GallerySecretKey::generate(scheme)),
      settings(settings_for(key.public_key())),
      tag(service::settings_tag(settings)) {
  create_certificate_authority(dir / "certs");
  key.save(dir / "main.key", dir / "main.pub");
  create_gallery(dir / "faces.db", settings);
}

void Deployment::start_keys(const Words& arguments) {
  keys.emplace(joined({FACEVEIL_MATCH_PROGRAM, "serve-keys", "--tls", "certs/key-server",
                       "--listen", keys_address},
                      arguments),
               dir / "keys");
  keys_address = keys->await("listening on ");
}

void Deployment::start_gallery(const Words& arguments) {
  gallery.emplace(
      joined({FACEVEIL_MATCH_PROGRAM, "serve-gallery", "faces.db", "--tls", "certs/gallery-server",
              "--listen", gallery_address, "--key-server", keys_address},
             arguments),
      dir / "gallery");
  gallery_address = gallery->await("listening on ");
}

void Deployment::start(const Words& gallery_arguments) {
  start_keys();
  start_gallery(gallery_arguments);
}

bool Deployment::serving() const {
  return is_serving(gallery_address, Role::GalleryServer, {.tls = tls("admin")});
}

Outcome Deployment::run(Words arguments) const {
  arguments.insert(arguments.begin(), FACEVEIL_MATCH_PROGRAM);
  return run_process(arguments, dir.path());
}

void Deployment::write(const std::string& name, const Faces& faces) const {
  std::string rows, ids;
  for (std::size_t i = 0; i < faces.values.size(); ++i) {
    rows += faces.values[i] == 0 ? '0' : '1';
    rows += (i + 1) % kBits == 0 ? '\n' : ',';
  }
  for (const std::string& id : faces.ids) ids += id + "\n";
  write_file(dir / (name + ".csv"), rows);
  write_file(dir / (name + ".txt"), ids);
}

std::unique_ptr<Gallery> Deployment::client(const std::string& identity) {
  return connect_gallery(engine, gallery_address,
                         {.tls = tls(identity), .expected_key = key.public_key()});
}

std::unique_ptr<Gallery> Deployment::embedded() {
  return open_gallery(engine, dir / "faces.db", key);
}

std::unique_ptr<service::RawChannel> Deployment::channel(const std::string& identity,
                                                         Role server) const {
  return std::make_unique<service::RawChannel>(
      server == Role::KeyServer ? keys_address : gallery_address,
      service::load_identity(tls(identity)), server);
}

std::string Deployment::encrypt(const Faces& faces) const {
  Engine own({.backend = Backend::Simd});
  const TemplateEncryptor encryptor(own, settings.key, kBits);
  return std::string(service::as_text(encryptor.encrypt(settings.encoding.encode(faces.rows()))));
}

v1::VerifyRequest Deployment::verify_request(const Faces& faces) const {
  v1::VerifyRequest request;
  request.set_tag(tag);
  request.set_probes(encrypt(faces));
  request.mutable_ids()->Add(faces.ids.begin(), faces.ids.end());
  return request;
}

}  // namespace faceveil::test
