#pragma once

#include <node_api.h>

namespace llmkit::cuda {

// The addon's `cuda` object.
napi_value makeBinding(napi_env env);

}  // namespace llmkit::cuda
