// Checked access to the arguments of a Node-API call. A failed check throws, and `method` tells JavaScript.
#pragma once

#include <node_api.h>

#include <iterator>
#include <stdexcept>
#include <string>

#include "formats.h"

namespace llmkit {

constexpr size_t kMaxArguments = 6;

inline void require(bool condition, const char* problem) {
  if (!condition) throw std::invalid_argument(problem);
}

inline void check(napi_status status) { require(status == napi_ok, "invalid argument"); }

template <class Element>
struct Array {
  Element* data;
  size_t length;
};

struct Call {
  napi_env env;
  napi_value args[kMaxArguments];

  size_t integerBelow(napi_value value, size_t limit) const {
    int64_t number;
    check(napi_get_value_int64(env, value, &number));
    require(number >= 0 && static_cast<size_t>(number) < limit, "a number is out of range");
    return number;
  }

  float number(napi_value value) const {
    double number;
    check(napi_get_value_double(env, value, &number));
    return static_cast<float>(number);
  }

  std::string text(napi_value value) const {
    size_t length;
    check(napi_get_value_string_utf8(env, value, nullptr, 0, &length));
    std::string text(length, '\0');
    check(napi_get_value_string_utf8(env, value, text.data(), length + 1, &length));
    return text;
  }

  // The enumerator that `nameOf` gives this name. `what` is the enum's name in the error for any other.
  template <class Enum>
  Enum enumerator(napi_value value, const char* what) const {
    const std::string given = text(value);
    if (const auto found = enumeratorNamed<Enum>(given)) return *found;
    throw std::invalid_argument(std::string("unknown ") + what + " \"" + given + "\"");
  }

  template <class Element>
  Array<Element> array(napi_value value, napi_typedarray_type wanted) const {
    napi_typedarray_type type;
    size_t length;
    void* data;
    check(napi_get_typedarray_info(env, value, &type, &length, &data, nullptr, nullptr));
    require(type == wanted, "an array is of the wrong type");
    return {static_cast<Element*>(data), length};
  }

  Array<char> bytes(napi_value value) const { return array<char>(value, napi_uint8_array); }
  Array<int32_t> integers(napi_value value) const { return array<int32_t>(value, napi_int32_array); }
  Array<float> floats(napi_value value) const { return array<float>(value, napi_float32_array); }

  uint32_t length(napi_value list) const {
    uint32_t length;
    check(napi_get_array_length(env, list, &length));
    return length;
  }

  // Null where the property is undefined.
  napi_value property(napi_value object, const char* key) const {
    napi_value value;
    napi_valuetype type;
    check(napi_get_named_property(env, object, key, &value));
    check(napi_typeof(env, value, &type));
    return type == napi_undefined ? nullptr : value;
  }

  napi_value element(napi_value list, uint32_t index) const {
    napi_value value;
    check(napi_get_element(env, list, index, &value));
    return value;
  }
};

// Sizes stay below this, so that the product of two of them and a width in bytes cannot overflow.
constexpr size_t kSizeLimit = size_t{1} << 28;

inline napi_value toNumber(const Call& call, double number) {
  napi_value value;
  check(napi_create_double(call.env, number, &value));
  return value;
}

// Describes a method of the addon that calls `Function`, and turns what it throws into a JavaScript error.
template <napi_value (*Function)(const Call&)>
napi_property_descriptor method(const char* name) {
  const napi_callback guarded = [](napi_env env, napi_callback_info info) -> napi_value {
    try {
      Call call{env, {}};
      size_t count = std::size(call.args);
      check(napi_get_cb_info(env, info, &count, call.args, nullptr, nullptr));
      return Function(call);
    } catch (const std::bad_alloc&) {
      napi_throw_error(env, "ENOMEM", "out of memory");
    } catch (const std::exception& error) {
      napi_throw_error(env, nullptr, error.what());
    }
    return nullptr;
  };
  return {name, nullptr, guarded, nullptr, nullptr, nullptr, napi_default, nullptr};
}

}  // namespace llmkit
