import { expect, test } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { describeBlockDevice, findMount } from "./mounts.js";

const mountinfo = String.raw`
30 22 0:25 / /proc rw - proc proc rw
22 1 259:2 / / rw,relatime shared:1 - ext4 /dev/nvme0n1p2 rw,data=ordered
40 22 0:50 / /data/old rw - tmpfs tmpfs rw,size=64k
41 22 0:51 / /data ro,noatime master:3 - nfs4 filer:/kv rw,rsize=1048576,addr=10.0.0.2
42 41 0:52 / /data/my\0403fs rw - fuse.hf3fs hf3fs.stage rw,user_id=0
`;

test.each([
  ["/home/a", "/", "ext4"],
  ["/database", "/", "ext4"],
  ["/proc/1", "/proc", "proc"],
  ["/data", "/data", "nfs4"],
  ["/data/old/x", "/data", "nfs4"],
  ["/data/my 3fs/kv.bin", "/data/my 3fs", "fuse.hf3fs"],
])("%s is on %s", (path, point, type) => {
  const root = scratchFolder({ "proc/self/mountinfo": mountinfo });
  expect(findMount(path, root)).toMatchObject({ point, type });
});

test("options name no host", () => {
  const root = scratchFolder({ "proc/self/mountinfo": mountinfo });
  expect(findMount("/data", root).options).toEqual(["ro", "noatime", "rw", "rsize=1048576"]);
  expect(findMount("/data", scratchFolder())).toBeUndefined();
});

test("a partition has its own size and its disk's block size", () => {
  const root = scratchFolder({
    "sys/dev/block/259:300/size": "2048\n",
    "sys/dev/block/queue/logical_block_size": "512\n",
    "sys/dev/block/queue/scheduler": "[none] kyber\n",
  });
  const number = (259n << 8n) | (300n & 0xffn) | ((300n & ~0xffn) << 12n);
  expect(describeBlockDevice(number, root)).toMatchObject({
    sizeBytes: 2 ** 20,
    blockBytes: 512,
    scheduler: "none",
  });
  expect(describeBlockDevice(50n, root)).toBeUndefined();
});
