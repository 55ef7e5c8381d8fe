import { randomFillSync } from "node:crypto";
import { mkdir, realpath, stat, statfs } from "node:fs/promises";
import { join } from "node:path";
import { codeOf, formatBytes, messageOf } from "@llmkit/core";
import { type IoEngineName, type IoInfo, type IoOptions, openPageClient } from "@llmkit/storage";
import { findMount } from "@llmkit/system";
import type { Finding, Task } from "../types.js";
import { refusal } from "./refusal.js";

const [PAGES, PAGE_BYTES] = [8, 65_536];

export async function probeStorage(task: Task): Promise<Finding> {
  const { name, storageScratch, usrbioLibrary } = task;
  if (name === "path") return probeFolder(task);
  const io: IoOptions =
    name === "direct-io" ? { engine: "node", direct: true } : { engine: name as IoEngineName, usrbioLibrary };
  try {
    const { bypassesPageCache, alignment } = await roundTrip(join(storageScratch, name), io);
    if (name === "direct-io") return { status: "ok", detail: `O_DIRECT, in multiples of ${alignment} bytes` };
    // A file system can accept O_DIRECT and still cache, as ZFS does. Only bench-storage checks for that.
    const how = bypassesPageCache ? "with O_DIRECT" : "through the page cache";
    return { status: "ok", detail: `wrote and read back ${PAGES} pages, ${how}` };
  } catch (error) {
    const finding = refusal(error, ["engine-unavailable", "direct-unavailable"]);
    const { detail, fix } = finding;
    if (name === "direct-io") return { ...finding, detail: detail.split(": ")[0] };
    if (fix?.includes("not on a 3FS mount")) return { status: "unavailable", detail: fix };
    if (fix?.includes("seccomp"))
      return {
        ...finding,
        fix: "allow io_uring in the container's seccomp profile, or set the sysctl kernel.io_uring_disabled=0",
      };
    // With the library loaded and the mount found, 3FS itself has refused.
    return /^hf3fs_/.test(detail) ? { ...finding, status: "broken" } : finding;
  }
}

/** With `data` where the path is no folder at all. */
async function probeFolder({ path, storageScratch }: Task): Promise<Finding> {
  const found = await stat(path).catch((error) => {
    if (!["ENOENT", "ENOTDIR"].includes(codeOf(error) ?? "")) throw error;
  });
  if (!found?.isDirectory())
    return { status: "unavailable", detail: found ? "is not one" : "does not exist", data: {} };
  try {
    await mkdir(storageScratch);
  } catch (error) {
    const closed = ["EACCES", "EPERM", "EROFS", "ENOENT"].includes(codeOf(error) ?? "");
    return {
      status: closed ? "unavailable" : "broken",
      detail: `cannot write in ${path}: ${messageOf(error).split(",")[0]}`,
    };
  }
  const { bavail, bsize, blocks } = await statfs(path);
  const facts = [
    path,
    findMount(await realpath(path))?.type,
    blocks > 0 && `${formatBytes(bavail * bsize)} free`,
  ];
  return { status: "ok", detail: facts.filter(Boolean).join(", ") };
}

async function roundTrip(path: string, io: IoOptions): Promise<IoInfo> {
  const client = await openPageClient({
    path,
    pageBytes: PAGE_BYTES,
    sizeBytes: PAGES * PAGE_BYTES,
    entries: 4,
    ...io,
  });
  try {
    const pages = await client.allocatePages(2 * PAGES);
    const [written, read] = [pages.slice(0, PAGES).map((page) => randomFillSync(page)), pages.slice(PAGES)];
    const offsets = written.map((_, at) => at * PAGE_BYTES);
    const results = await client.batchWrite(offsets, written);
    await client.flush();
    results.push(...(await client.batchRead(offsets, read)));
    const failed = results.find(({ ok }) => !ok);
    if (failed) throw failed.error;
    const changed = written.filter((page, at) => Buffer.compare(page, read[at]) !== 0).length;
    if (changed > 0) throw new Error(`${changed} of ${PAGES} pages came back changed`);
    return client.info;
  } finally {
    await client.close();
  }
}
