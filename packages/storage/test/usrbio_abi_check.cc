// Compiles only if native/usrbio_abi.h agrees with 3FS's header:
//   c++ -std=c++17 -fsyntax-only -I 3FS/src/lib/api usrbio_abi_check.cc
#include <hf3fs_usrbio.h>

#include <type_traits>

#include "../native/usrbio_abi.h"

using namespace llmkit::usrbio;

#define SAME_FIELD(Ours, ours, Theirs, theirs) \
  static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs) && sizeof(Ours::ours) == sizeof(Theirs::theirs));

static_assert(sizeof(Iov) == sizeof(hf3fs_iov) && sizeof(Ior) == sizeof(hf3fs_ior) && sizeof(Cqe) == sizeof(hf3fs_cqe));
SAME_FIELD(Iov, base, hf3fs_iov, base)
SAME_FIELD(Iov, handle, hf3fs_iov, iovh)
SAME_FIELD(Iov, id, hf3fs_iov, id)
SAME_FIELD(Iov, mount, hf3fs_iov, mount_point)
SAME_FIELD(Iov, size, hf3fs_iov, size)
SAME_FIELD(Iov, blockSize, hf3fs_iov, block_size)
SAME_FIELD(Iov, numa, hf3fs_iov, numa)
SAME_FIELD(Ior, iov, hf3fs_ior, iov)
SAME_FIELD(Ior, handle, hf3fs_ior, iorh)
SAME_FIELD(Ior, mount, hf3fs_ior, mount_point)
SAME_FIELD(Ior, forRead, hf3fs_ior, for_read)
SAME_FIELD(Ior, ioDepth, hf3fs_ior, io_depth)
SAME_FIELD(Ior, priority, hf3fs_ior, priority)
SAME_FIELD(Ior, timeout, hf3fs_ior, timeout)
SAME_FIELD(Ior, flags, hf3fs_ior, flags)
SAME_FIELD(Cqe, index, hf3fs_cqe, index)
SAME_FIELD(Cqe, result, hf3fs_cqe, result)
SAME_FIELD(Cqe, userdata, hf3fs_cqe, userdata)

using Theirs = Functions<hf3fs_iov, hf3fs_ior, hf3fs_cqe>;
#define SAME_TYPE(name) static_assert(std::is_same_v<decltype(Theirs::name), decltype(&hf3fs_##name)>);
LLMKIT_USRBIO_FUNCTIONS(SAME_TYPE)
