"""Times an engine's own disk tier. Usage: engine_tiers.py sglang-file|vllm.

Each line of stdin is a load as JSON, and is answered with the pages a second that the tier wrote and read. As in
bench-storage, the folder is full before the timing starts, no page is evicted before it is on the disk, the write
time includes the flush, and no read comes from the page cache.
"""

import ctypes
import hashlib
import itertools
import json
import mmap
import os
import sys
import tempfile
import time
from collections import deque

libc = ctypes.CDLL(None, use_errno=True)
keys = (hashlib.sha256(str(number).encode()).hexdigest() for number in itertools.count())


def flush(folder):
    descriptor = os.open(folder, os.O_RDONLY)
    libc.syncfs(descriptor)
    os.close(descriptor)


def drop_cache(folder):
    for parent, _, names in os.walk(folder):
        for name in names:
            descriptor = os.open(os.path.join(parent, name), os.O_RDONLY)
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
            os.close(descriptor)


def random_memory(size):
    """Anonymous memory on huge pages, like bench-storage's buffers."""
    memory = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    memory.madvise(mmap.MADV_HUGEPAGE)
    block = os.urandom(1 << 20)
    for start in range(0, size, len(block)):
        memory[start : start + len(block)] = block[: size - start]
    return memory


def time_sglang(folder, page_bytes, pages, seconds):
    import torch
    from sglang.srt.mem_cache.hicache_storage import HiCacheFile, HiCacheStorageConfig

    config = HiCacheStorageConfig(
        tp_rank=0,
        tp_size=1,
        pp_rank=0,
        pp_size=1,
        attn_cp_rank=0,
        attn_cp_size=1,
        is_mla_model=False,
        enable_storage_metrics=False,
        is_page_first_layout=True,
        model_name="model",
        extra_config={"max_size": pages * page_bytes, "eviction_ratio": 1.0},
    )
    tier = HiCacheFile(config, file_path=folder)
    buffers = itertools.cycle(torch.frombuffer(random_memory(4 * page_bytes), dtype=torch.uint8).chunk(4))
    stored = deque(maxlen=pages)

    def write_pass(deadline):
        count = 0
        while count < pages and time.perf_counter() < deadline:
            key = next(keys)
            assert tier.batch_set([key], [next(buffers)])
            stored.append(key)
            count += 1
        flush(folder)
        return count

    write_pass(float("inf"))
    drop_cache(folder)
    # The warm-up is that of bench-storage.
    write_pass(time.perf_counter() + seconds / 10)
    drop_cache(folder)
    start = time.perf_counter()
    written = 0
    while time.perf_counter() < start + seconds:
        written += write_pass(start + seconds)
    write_rate = written / (time.perf_counter() - start)

    read = 0
    read_seconds = 0
    while read_seconds < seconds:
        drop_cache(folder)
        start = time.perf_counter()
        assert tier.batch_exists(list(stored)) == pages
        assert all(page is not None for page in tier.batch_get(list(stored), [next(buffers) for _ in stored]))
        read_seconds += time.perf_counter() - start
        read += pages
    return {"write": write_rate, "read": read / read_seconds}


def time_vllm(folder, page_bytes, pages, seconds):
    """The tier's manager needs a running engine, so this drives its thread pool and its I/O functions as it does."""
    from vllm.v1.kv_offload.tiering.fs.io import batch_load_block, batch_store_block
    from vllm.v1.kv_offload.tiering.fs.thread_pool import DualQueueThreadPool

    threads_each_way = 16
    buffer_count = 2 * threads_each_way
    memory = memoryview(random_memory(buffer_count * page_bytes))
    pool = DualQueueThreadPool(threads_each_way, threads_each_way)
    stored = deque()

    def run(enqueue, step, is_done):
        def repeat(buffer):
            while not is_done():
                step(buffer * page_bytes)
                moved.append(None)

        moved = []
        start = time.perf_counter()
        for buffer in range(buffer_count):
            enqueue(buffer, 1, [lambda buffer=buffer: repeat(buffer)])
        pool.wait_idle()
        assert all(finished[1] for finished in pool.get_finished())
        return len(moved) / (time.perf_counter() - start)

    def store(offset):
        key = os.urandom(32).hex()
        path = f"{folder}/model_r0/{key[:3]}/{key[3:5]}_g0/{key}.bin"
        # The tier never evicts, so its folder is kept to size here, as an operator's cleaner would.
        if len(stored) >= pages:
            os.unlink(stored.popleft())
        batch_store_block([path], memory, [offset], page_bytes)
        stored.append(path)

    def load(offset):
        path = stored.popleft()
        assert os.path.exists(path)
        batch_load_block([path], memory, [offset], page_bytes)
        stored.append(path)

    def after_seconds():
        deadline = time.perf_counter() + seconds
        return lambda: time.perf_counter() > deadline

    run(pool.enqueue_store, store, lambda: len(stored) >= pages)
    flush(folder)
    write_rate = run(pool.enqueue_store, store, after_seconds())
    flush(folder)
    read_rate = run(pool.enqueue_load, load, after_seconds())
    pool.shutdown()
    return {"write": write_rate, "read": read_rate}


time_tier = {"sglang-file": time_sglang, "vllm": time_vllm}[sys.argv[1]]
# The engines log to stdout, so the answers get a descriptor of their own.
answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)
for line in sys.stdin:
    load = json.loads(line)
    with tempfile.TemporaryDirectory(dir=load["path"]) as scratch:
        rates = time_tier(scratch, load["pageBytes"], load["fileBytes"] // load["pageBytes"], load["seconds"])
    print(json.dumps(rates), file=answers, flush=True)
