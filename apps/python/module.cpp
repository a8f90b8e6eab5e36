// faceveil._core: its engine and its exceptions. faceveil/_core.pyi has the types of all of it.
#include "apps/python/bridge.hpp"
#include "faceveil/photo_options.hpp"
#include "faceveil/printable.hpp"
#include "faceveil/service.hpp"

namespace faceveil::python {
namespace {

void raise_as(const char* type, const Error& error) {
  // A message may quote a file's name, which need not be UTF-8.
  const nb::object message = nb::steal(PyUnicode_DecodeFSDefault(error.what()));
  PyErr_SetObject(python_type(type).ptr(), message.ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const UsageError& error) {
    raise_as("UsageError", error);
  } catch (const Refused& error) {
    raise_as("Refused", error);
  } catch (const UnknownId& error) {
    raise_as("UnknownId", error);
  } catch (const RateLimited& error) {
    raise_as("RateLimited", error);
  } catch (const Locked& error) {
    raise_as("Locked", error);
  } catch (const Unreachable& error) {
    raise_as("Unreachable", error);
  } catch (const UnusablePhoto& error) {
    raise_as("UnusablePhoto", error);
  } catch (const Error& error) {
    raise_as("Error", error);
  }
}

}  // namespace

void bind_engine(nb::module_& module) {
  nb::class_<Engine>(module, "Engine", "Where the arithmetic runs. Threads may share it.")
      .def(nb::new_([](std::string_view backend, int threads, std::vector<int> devices) {
             constexpr Backend kAll[] = {Backend::Auto, Backend::Cuda, Backend::Simd,
                                         Backend::Reference};
             return make_engine(
                 {named<Backend>("backend", backend, kAll), threads, std::move(devices)});
           }),
           "backend"_a = "auto", nb::kw_only(), "threads"_a = 0, "devices"_a = nb::tuple())
      .def_prop_ro(
          "backend", [](const Engine& engine) { return name(engine.backend()); },
          nb::call_guard<Unlocked>())
      .def_prop_ro("hardware", &Engine::hardware, nb::call_guard<Unlocked>())
      .def_prop_ro("threads", &Engine::threads);
}

}  // namespace faceveil::python

NB_MODULE(_core, module) {
  using namespace faceveil::python;
  module.attr("__version__") = FACEVEIL_VERSION;
  nb::set_leak_warnings(false);  // typing's caches, and daemon threads, outlive the module
  nb::register_exception_translator(translate);
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(&Unlocked::wait_for_all));
  module.def(
      "_printable",
      [](const nb::bytes& text) { return faceveil::printable({text.c_str(), text.size()}); },
      "text"_a);
  bind_engine(module);
  bind_keys(module);
  bind_video(module);
  bind_frames(module);
  bind_streams(module);
  bind_settings(module);
  bind_gallery(module);
  bind_photos(module);
}
