// A Qwen3-30B-A3B layer in ggml, built as llama.cpp builds it.
// Usage: ggml_layer TYPE plain|repacked THREADS. Each line on stdin is a command in quotes, and gets one line of JSON:
//   "time TOKENS PASSES"   the median milliseconds of a pass, each with new routing
//   "save FOLDER TOKENS"   writes the first experts as model.gguf, some tokens, and their outputs through all of those
// Every answer is null if ggml has no such path for the type on this CPU.
#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml-cpu.h>
#include <ggml.h>
#include <gguf.h>
#include <strings.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <numeric>
#include <random>
#include <sstream>
#include <string>
#include <vector>

constexpr int64_t kHidden = 2048;
constexpr int64_t kIntermediate = 768;
constexpr int64_t kExperts = 128;
constexpr int64_t kTopK = 8;
// Quantising is slow, and values do not change the time. So the experts are copies of the first few.
constexpr int64_t kDistinctExperts = kTopK;
constexpr size_t kMaxTensors = 64;

static std::mt19937 generator(1);

static std::vector<float> normalValues(size_t count, float deviation) {
  std::normal_distribution<float> normal(0, deviation);
  std::vector<float> values(count);
  for (float& value : values) value = normal(generator);
  return values;
}

static ggml_context* newContext() {
  return ggml_init({kMaxTensors * ggml_tensor_overhead() + ggml_graph_overhead(), nullptr, /* no_alloc */ true});
}

static ggml_type typeNamed(const char* name) {
  for (int type = 0; type < GGML_TYPE_COUNT; type++) {
    const char* known = ggml_type_name(static_cast<ggml_type>(type));
    if (known && strcasecmp(known, name) == 0) return static_cast<ggml_type>(type);
  }
  GGML_ABORT("no such type");
}

static ggml_backend_buffer_type_t repackingBufferType(ggml_backend_dev_t device) {
  void* address = ggml_backend_reg_get_proc_address(ggml_backend_dev_backend_reg(device), "ggml_backend_dev_get_extra_bufts");
  for (auto* type = reinterpret_cast<ggml_backend_dev_get_extra_bufts_t>(address)(device); *type; type++) {
    if (std::string(ggml_backend_buft_name(*type)) == "CPU_REPACK") return *type;
  }
  GGML_ABORT("this build of ggml cannot repack");
}

struct Matrix {
  ggml_tensor* tensor;
  // The distinct experts, as a GGUF file holds them.
  std::vector<char> stored;

  Matrix(ggml_context* context, const char* name, ggml_type type, int64_t inputs, int64_t outputs)
      : tensor(ggml_new_tensor_3d(context, type, inputs, outputs, kExperts)) {
    ggml_format_name(tensor, "blk.0.ffn_%s_exps.weight", name);
  }

  void fill() {
    const int64_t rows = tensor->ne[1] * kDistinctExperts;
    const std::vector<float> values = normalValues(rows * tensor->ne[0], 1 / std::sqrt(tensor->ne[0]));
    stored.resize(rows * tensor->nb[1]);
    ggml_quantize_chunk(tensor->type, values.data(), stored.data(), 0, rows, tensor->ne[0], nullptr);
    std::vector<char> all;
    while (all.size() < ggml_nbytes(tensor)) all.insert(all.end(), stored.begin(), stored.end());
    ggml_backend_tensor_set(tensor, all.data(), 0, all.size());
  }
};

struct Layer {
  ggml_backend_t backend;
  Matrix gate;
  Matrix up;
  Matrix down;
};

// The graph of one pass, in which each slot has the same routing weight.
class Pass {
 public:
  Pass(const Layer& layer, int64_t tokens) : backend_(layer.backend), context_(newContext()) {
    ggml_tensor* x = ggml_new_tensor_3d(context_, GGML_TYPE_F32, kHidden, 1, tokens);
    ggml_tensor* weights = ggml_new_tensor_3d(context_, GGML_TYPE_F32, 1, kTopK, tokens);
    ids_ = ggml_new_tensor_2d(context_, GGML_TYPE_I32, kTopK, tokens);
    const auto project = [&](const Matrix& matrix, ggml_tensor* input) {
      return ggml_mul_mat_id(context_, matrix.tensor, input, ids_);
    };
    ggml_tensor* neurons = ggml_swiglu_split(context_, project(layer.gate, x), project(layer.up, x));
    ggml_tensor* slots = ggml_mul(context_, project(layer.down, neurons), weights);
    for (int64_t slot = 0; slot < kTopK; slot++) {
      ggml_tensor* view = ggml_view_2d(context_, slots, kHidden, tokens, slots->nb[2], slot * slots->nb[1]);
      sum_ = slot == 0 ? view : ggml_add(context_, sum_, view);
    }
    graph_ = ggml_new_graph(context_);
    ggml_build_forward_expand(graph_, sum_);

    // As in llama.cpp, the allocator lets the intermediate tensors share memory. It keeps those marked as outputs.
    for (ggml_tensor* tensor : {x, weights, ids_}) ggml_set_input(tensor);
    for (ggml_tensor* tensor : {x, weights, ids_, sum_}) ggml_set_output(tensor);
    allocator_ = ggml_gallocr_new(ggml_backend_cpu_buffer_type());
    ggml_gallocr_alloc_graph(allocator_, graph_);
    inputs = normalValues(tokens * kHidden, 1);
    ggml_backend_tensor_set(x, inputs.data(), 0, ggml_nbytes(x));
    std::fill_n(static_cast<float*>(weights->data), tokens * kTopK, 1.0f / kTopK);
  }

  ~Pass() {
    ggml_gallocr_free(allocator_);
    ggml_free(context_);
  }

  // Routes each token uniformly among the first `experts`, and returns the milliseconds that the pass took.
  double run(int64_t experts) {
    std::vector<int32_t> order(experts);
    std::iota(order.begin(), order.end(), 0);
    for (int64_t token = 0; token < ids_->ne[1]; token++) {
      std::shuffle(order.begin(), order.end(), generator);
      ggml_backend_tensor_set(ids_, order.data(), token * ids_->nb[1], ids_->nb[1]);
    }
    const auto start = std::chrono::steady_clock::now();
    if (ggml_backend_graph_compute(backend_, graph_) != GGML_STATUS_SUCCESS) GGML_ABORT("the pass failed");
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }

  const void* outputs() const { return sum_->data; }

  std::vector<float> inputs;

 private:
  ggml_backend_t backend_;
  ggml_context* context_;
  ggml_cgraph* graph_;
  ggml_gallocr_t allocator_;
  ggml_tensor* ids_;
  ggml_tensor* sum_;
};

static double medianTime(const Layer& layer, int64_t tokens, size_t passes) {
  Pass pass(layer, tokens);
  pass.run(kExperts);
  std::vector<double> times(passes);
  for (double& time : times) time = pass.run(kExperts);
  std::sort(times.begin(), times.end());
  return times[passes / 2];
}

static void save(const Layer& layer, const std::string& folder, int64_t tokens) {
  ggml_context* context = newContext();
  gguf_context* file = gguf_init_empty();
  gguf_set_val_str(file, "general.architecture", "qwen3moe");
  gguf_set_val_u32(file, "qwen3moe.expert_used_count", kTopK);
  for (const Matrix* matrix : {&layer.gate, &layer.up, &layer.down}) {
    const ggml_tensor* all = matrix->tensor;
    ggml_tensor* distinct = ggml_new_tensor_3d(context, all->type, all->ne[0], all->ne[1], kDistinctExperts);
    ggml_set_name(distinct, all->name);
    distinct->data = const_cast<char*>(matrix->stored.data());
    gguf_add_tensor(file, distinct);
  }
  gguf_write_to_file(file, (folder + "/model.gguf").c_str(), /* only_meta */ false);
  gguf_free(file);
  ggml_free(context);

  Pass pass(layer, tokens);
  pass.run(kDistinctExperts);
  const size_t bytes = pass.inputs.size() * sizeof(float);
  std::ofstream(folder + "/inputs", std::ios::binary).write(reinterpret_cast<const char*>(pass.inputs.data()), bytes);
  std::ofstream(folder + "/outputs", std::ios::binary).write(static_cast<const char*>(pass.outputs()), bytes);
}

int main(int, char** argv) {
  ggml_log_set([](ggml_log_level, const char*, void*) {}, nullptr);
  const ggml_type type = typeNamed(argv[1]);
  const bool isRepacked = std::string(argv[2]) == "repacked";
  ggml_context* context = newContext();
  Layer layer{ggml_backend_cpu_init(), Matrix(context, "gate", type, kHidden, kIntermediate),
              Matrix(context, "up", type, kHidden, kIntermediate), Matrix(context, "down", type, kIntermediate, kHidden)};
  ggml_backend_cpu_set_n_threads(layer.backend, std::stoi(argv[3]));
  const auto bufferType = isRepacked ? repackingBufferType(ggml_backend_get_device(layer.backend)) : ggml_backend_cpu_buffer_type();
  ggml_backend_alloc_ctx_tensors_from_buft(context, bufferType);
  // The repacking buffer gives a tensor its `extra` only if it has a kernel for it.
  const bool hasPath = !isRepacked || layer.gate.tensor->extra;
  for (Matrix* matrix : {&layer.gate, &layer.up, &layer.down}) {
    if (hasPath) matrix->fill();
  }

  for (std::string line; std::cin >> std::quoted(line);) {
    std::istringstream words(line);
    std::string command;
    words >> command;
    int64_t tokens;
    if (!hasPath) {
      std::cout << "null" << std::endl;
    } else if (command == "time") {
      size_t passes;
      words >> tokens >> passes;
      std::cout << medianTime(layer, tokens, passes) << std::endl;
    } else {
      std::string folder;
      words >> folder >> tokens;
      save(layer, folder, tokens);
      std::cout << "true" << std::endl;
    }
  }
}
