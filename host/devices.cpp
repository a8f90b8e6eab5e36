// The list of back ends. It is above the runtime, since it knows each workload's self-test.
#include <fmt/format.h>

#include "host/detect/haar/gpu_scan.hpp"
#include "host/detect/yunet/device_network.hpp"
#include "host/gallery/hamming/device_key.hpp"
#include "host/gallery/idface/device_key.hpp"
#include "host/picture/surface.hpp"
#include "host/puf/device_search.hpp"
#include "host/recording/group_device.hpp"
#include "host/runtime/engine.hpp"

namespace faceveil {
namespace {

std::vector<host::SelfTest> all_self_tests(host::Scheduler& scheduler) {
  using namespace kernels;
  return {host::group_self_test(newhope::Set::NewHope1024, newhope::routines),
          host::group_self_test(newhope::Set::NewHope2048, newhope::routines),
          host::template_self_test(mlwe::ModuleSet::Kyber512),
          host::idface::self_test(),
          host::haar::self_test(),
          host::yunet::self_test(),
          host::picture::self_test(scheduler),
          host::puf::self_test()};
}

DeviceReport report_on_gpu(int number) {
  DeviceReport report = {.backend = Backend::Cuda, .device = number};
  try {
    host::Device device(number);
    const host::cuda::Properties& card = device.properties();
    report.hardware = card.name;
    host::Scheduler pools({.backend = Backend::Reference}, 1);
    for (const host::SelfTest& test : all_self_tests(pools)) test.run(device);
    report.usable = true;
    report.detail = fmt::format(
        "compute capability {}.{}, {} multiprocessors, {:.1f} GiB; self-test passed", card.major,
        card.minor, card.multiprocessors, static_cast<double>(card.memory) / (1 << 30));
  } catch (const host::DeviceError& error) {
    report.detail = error.what();
  }
  return report;
}

}  // namespace

std::vector<DeviceReport> list_devices() {
  std::vector<DeviceReport> reports;
  try {
    for (int number = 0, count = host::cuda::count_devices(); number < count; ++number) {
      reports.push_back(report_on_gpu(number));
    }
  } catch (const host::DeviceError& error) {
    reports.push_back({.backend = Backend::Cuda, .detail = error.what()});
  }
  if (kernels::vector_instruction_sets().empty()) {
    reports.push_back({.backend = Backend::Simd, .detail = "this CPU has no vectors that we use"});
  } else {
    reports.push_back({.backend = Backend::Simd,
                       .hardware = std::string(host::choose_cpu(Backend::Simd).name),
                       .usable = true,
                       .detail = "this CPU offers " + host::vector_instruction_sets()});
  }
  reports.push_back({.backend = Backend::Reference,
                     .hardware = std::string(kernels::kReference.name),
                     .usable = true,
                     .detail = "plain code that the others are checked against"});
  return reports;
}

}  // namespace faceveil
