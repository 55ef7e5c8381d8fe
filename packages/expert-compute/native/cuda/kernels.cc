#include "kernels.h"

#include <algorithm>
#include <iterator>
#include <vector>

#include "../numbers.h"

namespace llmkit::cuda {
namespace {

constexpr unsigned kThreadsPerBlock = 256;
// This many blocks fill the largest GPUs. Beyond it a thread takes several columns, which costs less than more blocks.
constexpr size_t kEnoughBlocks = 4096;

std::string logOf(const CompilerApi& compiler, Program program) {
  size_t size;
  invoke(compiler, &CompilerApi::logSize, program, &size);
  std::vector<char> log(size + 1);
  invoke(compiler, &CompilerApi::log, program, log.data());
  return log.data();
}

// The result is machine code for this one GPU. PTX would need a driver that is as new as the compiler.
std::vector<char> compile(const Device& device, const CompilerApi& compiler, const std::string& folder) {
  Program created;
  invoke(compiler, &CompilerApi::create, &created, "#include \"kernels.cu\"\n", "llmkit.cu", 0, nullptr, nullptr);
  const Owned<Program> program{created, [&](Program owned) { compiler.destroy(&owned); }};

  const std::string major = std::to_string(device.attribute(Attribute::capabilityMajor));
  const std::string minor = std::to_string(device.attribute(Attribute::capabilityMinor));
  const std::string architecture = "--gpu-architecture=sm_" + major + minor;
  const std::string includePath = "--include-path=" + folder;
  const char* const options[] = {architecture.c_str(), includePath.c_str(), "--std=c++17"};
  if (compiler.compile(created, static_cast<int>(std::size(options)), options) != 0) {
    throwFailure(compiler.compile.name(), logOf(compiler, created));
  }

  size_t size;
  invoke(compiler, &CompilerApi::binarySize, created, &size);
  std::vector<char> binary(size);
  invoke(compiler, &CompilerApi::binary, created, binary.data());
  return binary;
}

}  // namespace

Kernels::Kernels(const Device& device, const std::string& compilerPath, const std::string& folder) : device_(device) {
  const DriverApi& driver = device.driver();
  const std::vector<char> binary = compile(device, CompilerApi{loadLibrary(compilerPath)}, folder);
  Module module;
  invoke(driver, &DriverApi::loadModule, &module, binary.data());
  module_ = {module, driver.unloadModule};
  invoke(driver, &DriverApi::getKernel, &gather_, module, "gather");
  invoke(driver, &DriverApi::getKernel, &activate_, module, "activate");
  invoke(driver, &DriverApi::getKernel, &combine_, module, "combine");
}

void Kernels::launch(KernelFunction kernel, size_t rows, size_t columns, void* arguments) const {
  const size_t blocksPerRow = std::min(divideUp(columns, kThreadsPerBlock), divideUp(kEnoughBlocks, rows));
  invoke(device_.driver(), &DriverApi::launch, kernel, static_cast<unsigned>(rows), static_cast<unsigned>(blocksPerRow), 1u,
         kThreadsPerBlock, 1u, 1u, /* shared bytes */ 0u, device_.stream(), &arguments, nullptr);
}

}  // namespace llmkit::cuda
