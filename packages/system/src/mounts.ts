import { realpathSync } from "node:fs";
import { basename, join } from "node:path";
import { readTextIfPresent } from "@llmkit/core";

export interface Mount {
  point: string;
  /** Such as `ext4` or `fuse.hf3fs`. */
  type: string;
  /** Without those that name a host, a user or another path, since results get shared. */
  options: string[];
}

/** The mount that holds `path`, which must be absolute and free of links. It never touches the mount itself. */
export function findMount(path: string, root = "/"): Mount | undefined {
  let found: Mount | undefined;
  for (const line of readTextIfPresent(join(root, "proc/self/mountinfo"))?.split("\n") ?? []) {
    const [own, shared] = line.split(" - ").map((half) => half.split(" "));
    const point = own[4]?.replace(/\\([0-7]{3})/g, (_, octal) => String.fromCharCode(parseInt(octal, 8)));
    // Mounts are listed in the order they were made, and a later one hides all that is below it.
    if (!shared || !`${path}/`.startsWith(point.replace(/\/?$/, "/"))) continue;
    const options = [...new Set(`${own[5]},${shared[2]}`.split(","))].filter(
      (option) => !/addr=|user|pass|secret|domain=|name=|\//.test(option),
    );
    if (found && found.point !== point && point === "/") continue;
    found = { point, type: shared[0], options };
  }
  return found;
}

export interface BlockDevice {
  name: string;
  model?: string;
  sizeBytes: number;
  /** What direct I/O must be aligned to. */
  blockBytes: number;
  scheduler?: string;
}

/** The disk or partition with a `stat` device number. Undefined for network and memory file systems. */
export function describeBlockDevice(number: bigint, root = "/"): BlockDevice | undefined {
  const major = ((number >> 8n) & 0xfffn) | ((number >> 32n) & ~0xfffn);
  const minor = (number & 0xffn) | ((number >> 12n) & 0xffffff00n);
  const link = join(root, `sys/dev/block/${major}:${minor}`);
  const sectors = readTextIfPresent(join(link, "size"));
  if (sectors === undefined) return undefined;
  const folder = realpathSync(link);
  // A partition has the queue of its disk.
  const fact = (file: string): string | undefined =>
    readTextIfPresent(join(folder, file)) ?? readTextIfPresent(join(folder, "..", file));
  return {
    name: basename(folder),
    model: fact("device/model"),
    sizeBytes: Number(sectors) * 512,
    blockBytes: Number(fact("queue/logical_block_size") ?? 4096),
    scheduler: fact("queue/scheduler")?.match(/\[(.+)\]/)?.[1],
  };
}
