#include "libraries.h"

#include <dlfcn.h>

#include <stdexcept>

namespace llmkit::cuda {
namespace {

// cuBLAS and NVRTC each have a function that returns the text of a status.
std::string statusText(void* library, const char* function, int status) {
  return reinterpret_cast<const char* (*)(int)>(findSymbol(library, function))(status);
}

}  // namespace

void* loadLibrary(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library) throw std::runtime_error(dlerror());
  return library;
}

void* findSymbol(void* library, const char* name) {
  void* symbol = dlsym(library, name);
  if (!symbol) throw std::runtime_error(dlerror());
  return symbol;
}

void throwFailure(const char* function, const std::string& cause) {
  throw std::runtime_error(std::string(function) + " failed: " + cause);
}

std::string DriverApi::describe(int status) const {
  const char* text = nullptr;
  errorString(status, &text);
  return text ? text : "error " + std::to_string(status);
}

std::string BlasApi::describe(int status) const { return statusText(library, "cublasGetStatusString", status); }

std::string CompilerApi::describe(int status) const { return statusText(library, "nvrtcGetErrorString", status); }

}  // namespace llmkit::cuda
