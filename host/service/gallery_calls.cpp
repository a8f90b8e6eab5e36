#include "host/service/gallery_calls.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <utility>

#include "faceveil/fit.hpp"
#include "host/service/protocol.hpp"

namespace faceveil::service {
namespace {

constexpr int kEntriesPerReply = 4096;
constexpr std::size_t kCohortIds = 16;

std::string without_thresholds(GallerySettings settings) {
  settings.thresholds = {};
  return settings.text();
}

// Appends a request's ids, of which there must be `count`.
void take_ids(const google::protobuf::RepeatedPtrField<std::string>& given, std::size_t count,
              IdUse use, std::vector<std::string>& ids) {
  if (std::cmp_not_equal(given.size(), count)) {
    throw CallError(Code::INVALID_ARGUMENT,
                    fmt::format("there are {} ids for {} templates", given.size(), count));
  }
  try {
    for (const std::string& id : given) ids.push_back(canonical_id(id, use));
  } catch (const Error& error) {
    throw CallError(Code::INVALID_ARGUMENT, fmt::format("row {}: {}", ids.size(), error.what()));
  }
}

std::string one_id(const std::string& given, IdUse use) {
  try {
    return canonical_id(given, use);
  } catch (const Error& error) {
    throw CallError(Code::INVALID_ARGUMENT, error.what());
  }
}

// A line for each of them.
auto naming(std::span<const std::string> ids, std::span<const std::string> clients = {}) {
  return [=](LogLines& lines) {
    for (const std::string& id : ids) lines.line().text("id", id);
    for (const std::string& client : clients) lines.line().text("identity", client);
  };
}

std::size_t ones_in(std::span<const std::uint8_t> bytes) {
  std::size_t ones = 0;
  for (const std::uint8_t byte : bytes) ones += std::popcount(byte);
  return ones;
}

// A part of a sum that threads share, given back when it goes.
class Reservation {
 public:
  explicit Reservation(std::atomic<std::uint64_t>& sum) : sum_(sum) {}
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() { sum_ -= mine_; }

  // Returns the new sum.
  std::uint64_t add(std::uint64_t amount) {
    mine_ += amount;
    return sum_ += amount;
  }

 private:
  std::atomic<std::uint64_t>& sum_;
  std::uint64_t mine_ = 0;
};

}  // namespace

GalleryCalls::GalleryCalls(GalleryStore& store, host::GalleryFile& file, ServedGallery& gallery,
                           KeyClient& keys, AttemptLimiter& attempts, EventLog& log,
                           CallMeter& meter, const GalleryLimits& limits)
    : store_(store),
      file_(file),
      gallery_(gallery),
      keys_(keys),
      attempts_(attempts),
      log_(log),
      meter_(meter),
      limits_(limits),
      probe_encoding_(store.settings().encoding.for_probes()),
      public_settings_(without_thresholds(store.settings())),
      tag_(settings_tag(store.settings())),
      rate_(limits.probes_per_minute),
      cohort_(store, kCohortIds) {}

ServedGallery::Rows GalleryCalls::receive(const std::string& tag, const std::string& rows,
                                          const Encoding& encoding) const {
  if (tag != tag_) {
    throw CallError(Code::FAILED_PRECONDITION,
                    "these templates are for another key or encoding; connect again");
  }
  return gallery_.receive(rows, encoding);
}

// Before any lookup, so that guessing at ids costs as much as guessing at faces.
void GalleryCalls::charge(const Call& call, std::size_t probes) {
  if (probes == 0) throw CallError(Code::INVALID_ARGUMENT, "there are no probes");
  const std::string& client = call.peer().name;
  const double wait = rate_.take(client, probes, std::chrono::steady_clock::now()).count();
  if (wait == 0) return;
  throw CallError(Code::RESOURCE_EXHAUSTED,
                  fmt::format("'{}' may send {} probes a minute (the server's `rate`); {}", client,
                              limits_.probes_per_minute,
                              probes > limits_.probes_per_minute
                                  ? "send fewer"
                                  : fmt::format("try again in {} s", std::ceil(wait))),
                  Limit::Rate);
}

std::optional<std::int32_t> GalleryCalls::gallery_threshold(const Search& search) const {
  const auto settings = file_.current_settings();
  const auto threshold = threshold_for(*settings, search);
  // Or another beta would get round a threshold that was given after the key server started.
  if (!threshold && threshold_for(*settings, {search.templates})) {
    throw CallError(Code::INVALID_ARGUMENT, "the gallery has no threshold for that `beta`");
  }
  return threshold;
}

// The comparisons are the server's own, and so are not counted against the client.
void GalleryCalls::check_cohort(const ServedGallery::Rows& probes, std::size_t accepted,
                                std::string_view id, const Call& call) {
  if (cohort_.has_passed() || !strangers_of(*file_.current_settings())) return;
  const std::size_t each = probes.bytes.size() / probes.count;
  cohort_.check(id, [&](std::span<const std::string> others) {
    kernels::SecretVector<std::uint8_t> copies(others.size() * each);
    for (auto out = copies.begin(); out != copies.end();) {
      out = std::copy_n(&probes.bytes[accepted * each], each, out);
    }
    const auto [matches, unknown] = gallery_.verify(copies, others, call);
    if (unknown) throw UnknownId(others[*unknown]);
    try {
      require_strangers(std::ranges::count(matches, true), others.size(), host::Cohort::kWhose);
    } catch (const Error& error) {
      throw CallError(Code::INVALID_ARGUMENT, error.what());
    }
  });
}

void GalleryCalls::change(const Call& call, std::string_view event,
                          const std::function<void(LogLines&)>& describe,
                          const std::function<void()>& make) {
  const auto lines_of = [&](std::string_view name) {
    LogLines lines(name, call.peer().name);
    describe(lines);
    return lines;
  };
  log_.write_durably(lines_of(event));
  try {
    make();
  } catch (const host::FailureAfterCommit& error) {
    throw CallError(Code::INTERNAL, error.what());
  } catch (const std::exception&) {
    log_.write(lines_of(fmt::format("{}-failed", event)));
    throw;
  }
}

v1::DescribeReply GalleryCalls::describe(const Call& /*call*/,
                                         const v1::DescribeRequest& /*request*/) const {
  v1::DescribeReply reply;
  reply.set_settings(public_settings_);
  reply.set_tag(tag_);
  reply.set_max_request_bytes(limits_.request_bytes);
  reply.set_max_enrolment_bytes(limits_.enrolment_bytes);
  reply.set_probes_per_minute(limits_.probes_per_minute);
  return reply;
}

v1::CountReply GalleryCalls::count(const Call& /*call*/,
                                   const v1::CountRequest& /*request*/) const {
  const GallerySize size = store_.size();
  v1::CountReply reply;
  reply.set_tag(tag_);
  reply.set_ids(size.ids);
  reply.set_templates(size.templates);
  return reply;
}

v1::EnvelopeReply GalleryCalls::envelope(const Call& call,
                                         const v1::EnvelopeRequest& request) const {
  v1::EnvelopeReply reply;
  reply.set_key(std::string(as_text(gallery_.envelope_key())));
  if (!request.challenge().empty()) {
    if (request.challenge().size() != sizeof(kernels::idface::Ciphertext) || reply.key().empty()) {
      throw CallError(Code::INVALID_ARGUMENT, "a challenge is one ciphertext of the scheme idface");
    }
    reply.set_endorsement(keys_.endorse(request.challenge(), reply.key(), call.deadline()));
  }
  return reply;
}

v1::VerifyReply GalleryCalls::verify(const Call& call, const v1::VerifyRequest& request) {
  std::vector<std::string> ids;
  const auto probes = receive(request.tag(), request.probes(), probe_encoding_);
  take_ids(request.ids(), probes.count, IdUse::Lookup, ids);
  charge(call, ids.size());
  attempts_.precheck(call.peer(), host::Budget::ClientFailures, ids);
  const auto [matches, unknown] = gallery_.verify(probes.bytes, ids, call);

  std::vector<AttemptLimiter::Attempt> attempts;
  if (unknown) attempts.push_back({.failed = true});
  for (const bool match : matches) attempts.push_back({ids[attempts.size()], !match});
  const auto counted = attempts_.count(call.peer(), host::Budget::ClientFailures, attempts);
  if (const std::size_t first = std::ranges::find(matches, true) - matches.begin();
      first < std::min(matches.size(), counted.attempts)) {
    check_cohort(probes, first, ids[first], call);
  }

  v1::VerifyReply reply;
  LogLines lines(unknown ? "unknown" : "verify", call.peer().name);
  if (unknown) {
    reply.add_unknown(*unknown);
    lines.line().text("id", ids[*unknown]);
  }
  for (std::size_t probe = 0; probe < std::min(matches.size(), counted.attempts); ++probe) {
    reply.add_matches(matches[probe]);
    lines.line().text("id", ids[probe]).flag("match", matches[probe]);
  }
  log_.write(lines);
  if (counted.refusal) throw CallError(*counted.refusal);
  meter_.count_decisions(std::ranges::count(matches, true), matches.size());
  return reply;
}

v1::IdentifyReply GalleryCalls::identify(const Call& call, const v1::IdentifyRequest& request) {
  if (request.top() == 0 || request.top() > limits_.top) {
    throw CallError(
        Code::INVALID_ARGUMENT,
        fmt::format("`top` must be from 1 to {} (the server's `max_top`)", limits_.top));
  }
  Search search = {std::max<std::uint64_t>(1, store_.size().templates), request.beta()};
  std::optional<Encoding> encoding;
  try {
    encoding = store_.settings().encoding.for_probes(search.other_beta());
  } catch (const UsageError& error) {
    throw CallError(Code::INVALID_ARGUMENT, error.what());
  }
  const auto probes = receive(request.tag(), request.probes(), *encoding);
  // One light probe, sent under several betas, would be measured against as many thresholds.
  if (*encoding != probe_encoding_ && ones_in(probes.bytes) != probes.count * encoding->beta()) {
    throw CallError(
        Code::INVALID_ARGUMENT,
        "under a `beta` other than the gallery's, a probe needs that many values other than 0");
  }
  charge(call, probes.count);
  search.gallery_threshold = gallery_threshold(search);
  attempts_.precheck(call.peer(), host::Budget::ClientMisses, {});
  // So that even an empty gallery answers "nobody" only if the key server could have said more.
  keys_.check_ready(search, call.deadline());

  const std::uint64_t damaged = store_.times_damaged();
  auto found = gallery_.identify(probes.bytes, ids_to_seek(request.top()), search, call);
  std::vector<AttemptLimiter::Attempt> attempts;
  attempts.reserve(found.size());
  for (auto& ids : found) attempts.push_back(search_attempt(ids, request.top()));
  const auto counted = attempts_.count(call.peer(), host::Budget::ClientMisses, attempts);
  if (const std::size_t first =
          std::ranges::find_if_not(found, &std::vector<std::string>::empty) - found.begin();
      first < counted.attempts) {
    check_cohort(probes, first, found[first][0], call);
  }

  v1::IdentifyReply reply;
  reply.set_incomplete(store_.times_damaged() != damaged);
  LogLines lines("identify", call.peer().name);
  for (const auto& ids : std::span(found).first(counted.attempts)) {
    reply.add_probes()->mutable_ids()->Add(ids.begin(), ids.end());
    if (ids.empty()) lines.line().flag("match", false);
    for (const std::string& id : ids) lines.line().text("id", id).flag("match", true);
  }
  log_.write(lines);
  if (counted.refusal) throw CallError(*counted.refusal);
  const auto strangers = std::ranges::count_if(found, &std::vector<std::string>::empty);
  meter_.count_decisions(found.size() - strangers, found.size());
  return reply;
}

// Whoever adds a face to another's id can then pass as that person, hence the second role.
void GalleryCalls::check_enrolment(std::span<const std::string> ids, const Peer& peer) const {
  std::map<std::string_view, std::uint64_t> added;
  for (std::size_t row = 0; const std::uint64_t known : store_.counts(ids)) {
    if (known > 0 && !peer.roles.contains(Role::Manage)) {
      throw CallError(Code::PERMISSION_DENIED,
                      fmt::format("row {}: '{}' is enrolled already, and '{}' lacks the role "
                                  "'manage' that adding to an id needs",
                                  row, ids[row], peer.name));
    }
    if (known + ++added[ids[row]] > limits_.templates_per_id) {
      throw CallError(Code::RESOURCE_EXHAUSTED,
                      fmt::format("row {}: '{}' may have {} templates (the server's `max_per_id`)",
                                  row, ids[row], limits_.templates_per_id));
    }
    ++row;
  }
}

// The whole enrolment is received first, so that a slow client never holds the file's lock.
void GalleryCalls::enroll(const Call& call, grpc::ServerReader<v1::EnrollRequest>& stream) {
  Reservation memory(enrolment_bytes_);
  std::vector<std::string> ids;
  kernels::SecretVector<std::uint8_t> templates;
  for (v1::EnrollRequest request; !request.last();) {
    request = next_request<v1::EnrollRequest>(stream);
    const auto rows = receive(request.tag(), request.templates(), store_.settings().encoding);
    take_ids(request.ids(), rows.count, IdUse::New, ids);
    if (memory.add(rows.count * enrolment_row_bytes(store_.settings())) > limits_.enrolment_bytes) {
      throw CallError(Code::RESOURCE_EXHAUSTED,
                      fmt::format("the enrolments under way may hold {} bytes (the server's "
                                  "`max_enrolment`); try again, or with fewer rows",
                                  limits_.enrolment_bytes));
    }
    templates.resize(templates.size() + rows.bytes.size());
    std::ranges::copy_backward(rows.bytes, templates.end());
  }
  {
    const std::lock_guard lock(enrolment_mutex_);
    check_enrolment(ids, call.peer());
    call.require_caller();
    change(call, "enroll", naming(ids), [&] { gallery_.index().add(ids, templates); });
  }
}

void GalleryCalls::list(const Call& call, const std::function<void(const v1::ListReply&)>& write) {
  const std::vector<Enrolled> all = store_.list();
  log_.write(LogLines("list", call.peer().name).line().count("ids", all.size()));
  v1::ListReply reply;
  for (const Enrolled& enrolled : all) {
    if (reply.entries_size() == kEntriesPerReply) write(std::exchange(reply, {}));
    v1::ListReply::Entry& entry = *reply.add_entries();
    entry.set_id(enrolled.id);
    entry.set_templates(enrolled.templates);
  }
  write(reply);
}

v1::RemoveReply GalleryCalls::remove(const Call& call, const v1::RemoveRequest& request) {
  std::vector<std::string> ids;
  take_ids(request.ids(), request.ids_size(), IdUse::Lookup, ids);
  ids = file_.with_twins(ids);
  file_.require_enrolled(ids, "removed");
  v1::RemoveReply reply;
  change(call, "remove", naming(ids), [&] { reply.set_templates(gallery_.remove(ids, call)); });
  return reply;
}

v1::RemoveReply GalleryCalls::remove_template(const Call& call,
                                              const v1::RemoveTemplateRequest& request) {
  const std::string id = one_id(request.id(), IdUse::Lookup);
  file_.require_enrolled({&id, 1}, "removed");
  change(
      call, "remove-template",
      [&](LogLines& lines) { lines.line().text("id", id).count("template", request.number()); },
      [&] { gallery_.remove_template(id, request.number(), call); });
  v1::RemoveReply reply;
  reply.set_templates(1);
  return reply;
}

v1::RenameReply GalleryCalls::rename(const Call& call, const v1::RenameRequest& request) {
  const std::string from = one_id(request.from(), IdUse::Lookup),
                    to = one_id(request.to(), IdUse::New);
  file_.require_enrolled({&from, 1}, "renamed");
  // Or an enrolment that has found the new id free would add a face to it.
  const std::lock_guard lock(enrolment_mutex_);
  try {
    change(
        call, "rename", [&](LogLines& lines) { lines.line().text("id", from).text("to", to); },
        [&] { store_.rename(from, to); });
  } catch (const host::IdTaken& error) {
    throw CallError(Code::ALREADY_EXISTS, error.what());
  }
  return {};
}

v1::UnlockReply GalleryCalls::unlock(const Call& call, const v1::UnlockRequest& request) {
  std::vector<std::string> ids;
  take_ids(request.ids(), request.ids_size(), IdUse::Lookup, ids);
  const std::vector<std::string> clients(request.clients().begin(), request.clients().end());
  file_.require_enrolled(ids, "unlocked");
  change(call, "unlock", naming(ids, clients), [&] { file_.unlock(ids, clients); });
  return {};
}

}  // namespace faceveil::service
