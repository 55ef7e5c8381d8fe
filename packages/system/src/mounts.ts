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

/** Mount options that name a host, a user or another path. */
const PRIVATE_OPTION = /addr=|user|pass|secret|domain=|name=|\//;

/** Linux gives every device's size in sectors of this length, whatever its real ones are. */
const SECTOR_BYTES = 512;

/** An alignment that every common disk accepts, for one that does not state its own. */
const SAFE_BLOCK_BYTES = 4096;

/** The mount that holds `path`, which must be absolute and free of links. It never touches the mount itself. */
export function findMount(path: string, root = "/"): Mount | undefined {
  const lines = readTextIfPresent(join(root, "proc/self/mountinfo"))?.split("\n") ?? [];
  let found: Mount | undefined;
  // Mounts are listed in the order they were made, and a later one hides all that is below it.
  for (const mount of lines.flatMap((line) => parseMountLine(line) ?? [])) {
    const holdsPath = `${path}/`.startsWith(mount.point.replace(/\/?$/, "/"));
    // The root can be listed after the mounts below it, and does not hide them.
    const isLateRoot = mount.point === "/" && found !== undefined && found.point !== "/";
    if (holdsPath && !isLateRoot) found = mount;
  }
  return found;
}

/** Reads one line of `mountinfo`, whose fields proc(5) describes. */
function parseMountLine(line: string): Mount | undefined {
  const [mountFields, fileSystemFields] = line.split(" - ").map((half) => half.split(" "));
  if (!fileSystemFields) return undefined;
  const [_id, _parentId, _device, _root, escapedPoint, mountOptions] = mountFields;
  const [type, _source, fileSystemOptions] = fileSystemFields;
  const point = escapedPoint.replace(/\\([0-7]{3})/g, (_, octal) =>
    String.fromCharCode(Number.parseInt(octal, 8)),
  );
  const options = new Set(`${mountOptions},${fileSystemOptions}`.split(","));
  return { point, type, options: [...options].filter((option) => !PRIVATE_OPTION.test(option)) };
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
  // These are the bit layouts of major(3) and minor(3) in glibc.
  const major = ((number >> 8n) & 0xfffn) | ((number >> 32n) & ~0xfffn);
  const minor = (number & 0xffn) | ((number >> 12n) & 0xffffff00n);
  const link = join(root, `sys/dev/block/${major}:${minor}`);
  const sectors = readTextIfPresent(join(link, "size"));
  if (sectors === undefined) return undefined;
  const folder = realpathSync(link);
  // A partition has the queue of its disk.
  const readAttribute = (file: string): string | undefined =>
    readTextIfPresent(join(folder, file)) ?? readTextIfPresent(join(folder, "..", file));
  return {
    name: basename(folder),
    model: readAttribute("device/model"),
    sizeBytes: Number(sectors) * SECTOR_BYTES,
    blockBytes: Number(readAttribute("queue/logical_block_size") ?? SAFE_BLOCK_BYTES),
    scheduler: readAttribute("queue/scheduler")?.match(/\[(.+)\]/)?.[1],
  };
}
