#include "wave.h"

#include <algorithm>

#include "../numbers.h"
#include "tables.h"

namespace llmkit::cuda {
namespace {

// Gives each item its own part of the scratch memory, of `bytesOf(item)`.
template <class Item, class BytesOf>
std::vector<char*> reserveForEach(Scratch& scratch, const std::vector<Item>& items, BytesOf bytesOf) {
  std::vector<size_t> offsets;
  size_t total = 0;
  for (const Item& item : items) {
    offsets.push_back(total);
    total += roundUp(bytesOf(item), kMatrixAlignment);
  }
  char* start = scratch.reserve(total);
  std::vector<char*> parts;
  for (const size_t offset : offsets) parts.push_back(start + offset);
  return parts;
}

// Gives room for any one batch, whose rows have `rowBytes` each.
char* reserveForLargest(Scratch& scratch, const WavePlan& plan, size_t (ExpertShape::*rowBytes)() const) {
  size_t largest = 0;
  for (const ExpertBatch& batch : plan.batches) {
    largest = std::max(largest, batch.paddedRows() * (batch.shape().*rowBytes)());
  }
  return scratch.reserve(largest);
}

// Where a wave's values lie on the GPU.
struct WaveMemory {
  // One for each job.
  std::vector<char*> inputs;
  std::vector<char*> outputs;
  // One for each batch.
  std::vector<char*> results;
  char* tokens;
  char* sums;
  char* neurons;
};

WaveMemory reserveMemory(const Wave& wave, const WavePlan& plan, Workspace& workspace) {
  const auto resultBytes = [](const ExpertBatch& batch) { return batch.paddedRows() * batch.shape().resultBytes(); };
  WaveMemory memory;
  memory.inputs = reserveForEach(workspace.inputs, wave, std::mem_fn(&Job::inputBytes));
  memory.outputs = reserveForEach(workspace.outputs, wave, std::mem_fn(&Job::outputBytes));
  memory.results = reserveForEach(workspace.results, plan.batches, resultBytes);
  memory.tokens = reserveForLargest(workspace.tokens, plan, &ExpertShape::tokenBytes);
  memory.sums = reserveForLargest(workspace.sums, plan, &ExpertShape::sumBytes);
  memory.neurons = reserveForLargest(workspace.neurons, plan, &ExpertShape::neuronBytes);
  return memory;
}

// One of a batch's two products, with the addresses of each expert's matrices.
struct Product {
  ProductShape shape;
  Table<const void*> weights;
  Table<const void*> inputs;
  Table<void*> outputs;
};

struct BatchTables {
  Table<Row> rows;
  Product gateUp;
  Product down;
};

Product describeProduct(const ExpertBatch& batch, char* Expert::* matrix, const char* inputs, size_t depth, char* outputs,
                        size_t width) {
  const DType dtype = batch.shape().dtype;
  Product product;
  product.shape = {dtype, batch.rowsPerExpert, width, depth};
  for (size_t i = 0; i < batch.experts.size(); i++) {
    const size_t firstRow = i * batch.stride;
    product.weights.items.push_back(batch.experts[i]->*matrix);
    product.inputs.items.push_back(inputs + firstRow * depth * bytesPerElement(dtype));
    product.outputs.items.push_back(outputs + firstRow * width * sizeof(float));
  }
  return product;
}

// What tells the kernels and cuBLAS where everything is.
struct WaveTables {
  std::vector<BatchTables> batches;
  // The terms of each job.
  std::vector<Table<Term>> terms;
};

WaveTables describeWave(const Wave& wave, const WavePlan& plan, const WaveMemory& memory) {
  WaveTables tables;
  for (size_t i = 0; i < plan.batches.size(); i++) {
    const ExpertBatch& batch = plan.batches[i];
    const ExpertShape& shape = batch.shape();
    BatchTables& own = tables.batches.emplace_back();
    own.gateUp = describeProduct(batch, &Expert::gateUp, memory.tokens, shape.hidden, memory.sums, shape.gateUpRows());
    own.down = describeProduct(batch, &Expert::down, memory.neurons, shape.intermediate, memory.results[i], shape.hidden);
  }

  auto place = plan.places.begin();
  for (size_t i = 0; i < wave.size(); i++) {
    const Job& job = wave[i];
    std::vector<Term>& terms = tables.terms.emplace_back().items;
    terms.resize(job.slotCount());
    for (size_t slot = 0; slot < job.slotCount(); slot++) {
      const auto [expert, batch, position] = *place++;
      if (!expert) continue;
      const char* token = memory.inputs[i] + slot / job.topK * job.rowBytes();
      tables.batches[batch].rows.items.push_back({token, expert->gateUpBiases, position, job.dtype});
      const float* result = reinterpret_cast<const float*>(memory.results[batch]) + position * job.hidden;
      terms[slot] = {result, expert->downBiases, job.weights ? job.weights[slot] : 1};
    }
  }
  return tables;
}

void addTables(WaveTables& tables, TableUpload& upload) {
  for (BatchTables& batch : tables.batches) {
    upload.add(batch.rows);
    for (Product* product : {&batch.gateUp, &batch.down}) {
      upload.add(product->weights);
      upload.add(product->inputs);
      upload.add(product->outputs);
    }
  }
  for (Table<Term>& terms : tables.terms) upload.add(terms);
}

void multiply(const Device& device, const Product& product, const TableUpload& upload) {
  const auto& [shape, weights, inputs, outputs] = product;
  // cuBLAS has faster kernels for a single product than for a batch of one.
  if (weights.items.size() == 1) {
    device.multiply(shape, weights.items[0], inputs.items[0], outputs.items[0]);
  } else {
    device.multiply(shape, {upload.find(weights), upload.find(inputs), upload.find(outputs), weights.items.size()});
  }
}

// An output's pages are new, and the system maps each as it is first written. This has it do so while the GPU computes.
void touchPages(char* output, size_t bytes) {
  constexpr size_t kPageBytes = 4096;
  for (size_t offset = 0; offset < bytes; offset += kPageBytes) output[offset] = 0;
}

}  // namespace

void runWave(const Wave& wave, const WavePlan& plan, const Kernels& kernels, Workspace& workspace) {
  const Device& device = workspace.device;
  const WaveMemory memory = reserveMemory(wave, plan, workspace);
  for (size_t i = 0; i < wave.size(); i++) {
    device.upload(memory.inputs[i], wave[i].input, wave[i].inputBytes());
  }
  WaveTables tables = describeWave(wave, plan, memory);
  TableUpload upload;
  addTables(tables, upload);
  upload.send(device, workspace.tables);

  // The rows that only pad a batch hold whatever was there before. No row affects another, and nothing reads theirs.
  for (size_t i = 0; i < plan.batches.size(); i++) {
    const ExpertShape& shape = plan.batches[i].shape();
    const BatchTables& batch = tables.batches[i];
    const Row* rows = upload.find(batch.rows);
    const size_t rowCount = batch.rows.items.size();
    const float* sums = reinterpret_cast<const float*>(memory.sums);
    kernels.gather(rowCount, {rows, memory.tokens, shape.hidden, shape.dtype});
    multiply(device, batch.gateUp, upload);
    kernels.activate(rowCount, {rows, sums, shape.gateUpRows(), memory.neurons, shape.intermediate, shape.dtype, shape.activation});
    multiply(device, batch.down, upload);
  }

  for (size_t i = 0; i < wave.size(); i++) {
    const Job& job = wave[i];
    const size_t termsPerRow = job.weights ? job.topK : 1;
    kernels.combine(job.outputRows(), {upload.find(tables.terms[i]), termsPerRow, memory.outputs[i], job.hidden, job.dtype});
  }
  for (const Job& job : wave) touchPages(job.output, job.outputBytes());
  for (size_t i = 0; i < wave.size(); i++) {
    device.download(wave[i].output, memory.outputs[i], wave[i].outputBytes());
  }
  device.finish();
}

}  // namespace llmkit::cuda
