#include "host/gallery/hamming/template_cipher.hpp"

#include <tbb/parallel_for.h>

#include "host/runtime/engine.hpp"
#include "host/runtime/in_flight_queue.hpp"

namespace faceveil::host {
namespace {

using kernels::mlwe::TemplateBatch;

// One thread copies more slowly than a GPU's link.
void copy(std::uint8_t* to, const std::uint8_t* from, std::size_t bytes) {
  constexpr std::size_t kEach = 1 << 18;
  tbb::parallel_for(std::size_t{0}, bytes, kEach, [&](std::size_t at) {
    std::memcpy(to + at, from + at, std::min(kEach, bytes - at));
  });
}

}  // namespace

TemplateCipher::TemplateCipher(Engine& engine, const mlwe::ModuleKey& key)
    : on_cpu_(mlwe::load_on_cpu(engine.impl().cpu, key)) {
  // With no key all that can be done is to subtract, which takes the CPU no longer than a copy to a
  // GPU.
  Scheduler& scheduler = engine.impl().scheduler;
  if (key.public_key.empty() && key.secret_key.empty() && !scheduler.insists_on_cuda()) return;
  on_gpus_.emplace(scheduler, template_self_test(key.set), [key](Device& device) {
    return std::make_unique<DeviceTemplateKey>(device, key);
  });
}

double TemplateCipher::cpu_seconds(const TemplateBatch& batch) {
  return static_cast<double>(batch.count * batch.shape.blocks()) * (batch.decrypts() ? 2e-7 : 2e-6);
}

void TemplateCipher::run(const TemplateBatch& batch) const {
  if (on_gpus_ && on_gpus_->attempt(cpu_seconds(batch), [&] { run_on_gpus(batch); })) return;
  // Some 256 blocks hide the cost of a task, and eight templates fill the widest vectors.
  const std::size_t each = (32 + batch.shape.blocks() - 1) / batch.shape.blocks() * 8;
  tbb::parallel_for(std::size_t{0}, batch.count, each,
                    [&](std::size_t start) { on_cpu_->run(batch.part(start, each)); });
}

void TemplateCipher::run_on_gpus(const TemplateBatch& batch) const {
  const auto take = [&](bool secret, std::size_t bytes) {
    return on_gpus_->scheduler().pool(secret ? Contents::Secret : Contents::Public).take(bytes);
  };
  InFlightQueue queue(on_gpus_->all().size());
  for (std::size_t done = 0; done < batch.count;) {
    const DeviceTemplateKey& key = on_gpus_->next();
    TemplateBatch part = batch.part(done, key.most_templates(batch));
    done += part.count;
    const std::size_t first = part.first_total(), second = part.count * part.second_bytes();
    queue.add({take(part.work == mlwe::TemplateWork::Encrypt, first + second),
               take(part.decrypts(), part.count * part.out_bytes()),
               [to = part.out](const Buffer& out) { copy(to, out.data(), out.size()); }},
              [&](const InFlightQueue::Staging& pinned) {
                copy(pinned.in.data(), part.first, first);
                copy(pinned.in.data() + first, part.second, second);
                part.first = pinned.in.data();
                part.second = pinned.in.data() + first;
                part.out = pinned.out.data();
                return key.submit(part);
              });
  }
  queue.complete_all();
}

}  // namespace faceveil::host
