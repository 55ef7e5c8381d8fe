// The probes of the storage folder, of O_DIRECT and of each I/O engine. The last two write pages and read them back.
import { randomFillSync } from "node:crypto";
import { mkdir, realpath, stat, statfs } from "node:fs/promises";
import { join } from "node:path";
import { codeOf, formatBytes, KIB, messageOf } from "@llmkit/core";
import { type IoInfo, type IoOptions, openPageClient } from "@llmkit/storage";
import { findMount } from "@llmkit/system";
import type { Finding, ProbeTask } from "../types.js";
import { findingOfRefusal } from "./refusal.js";

const PAGES = 8;
const PAGE_BYTES = 64 * KIB;
/** The requests that an engine may have in flight. */
const QUEUE_ENTRIES = 4;

const REFUSAL_CODES = ["engine-unavailable", "direct-unavailable"];
/** These mean that the folder is closed to us. Any other failure to write in it means a broken mount. */
const NOT_WRITABLE_CODES = ["EACCES", "EPERM", "EROFS", "ENOENT"];

export function probeStorage(task: ProbeTask): Promise<Finding> {
  if (task.name === "path") return probeFolder(task);
  if (task.name === "direct-io") return probeDirectIo(task);
  return probeIoEngine(task);
}

/** It also makes the scratch folder that the other probes write in. */
async function probeFolder({ path, storageScratch }: ProbeTask): Promise<Finding> {
  const stats = await stat(path).catch((error) => {
    if (codeOf(error) !== "ENOENT" && codeOf(error) !== "ENOTDIR") throw error;
  });
  if (!stats?.isDirectory()) {
    return { status: "unavailable", detail: stats ? "is not one" : "does not exist", isNotFolder: true };
  }

  try {
    await mkdir(storageScratch);
  } catch (error) {
    const status = NOT_WRITABLE_CODES.includes(codeOf(error) ?? "") ? "unavailable" : "broken";
    // Node's message names the scratch folder after a comma.
    const [reason] = messageOf(error).split(",");
    return { status, detail: `cannot write in ${path}: ${reason}` };
  }

  const facts = [path];
  const fileSystem = findMount(await realpath(path))?.type;
  if (fileSystem) facts.push(fileSystem);
  const { bavail, bsize, blocks } = await statfs(path);
  if (blocks > 0) facts.push(`${formatBytes(bavail * bsize)} free`);
  return { status: "ok", detail: facts.join(", ") };
}

async function probeDirectIo({ name, storageScratch }: ProbeTask): Promise<Finding> {
  try {
    const { alignment } = await writeAndReadBack(join(storageScratch, name), {
      engine: "node",
      direct: true,
    });
    return { status: "ok", detail: `O_DIRECT, in multiples of ${alignment} bytes` };
  } catch (error) {
    const finding = findingOfRefusal(error, REFUSAL_CODES);
    const [reason] = finding.detail.split(": ");
    return { ...finding, detail: reason };
  }
}

async function probeIoEngine({ name, storageScratch, usrbioLibrary }: ProbeTask): Promise<Finding> {
  const engine = name as IoOptions["engine"];
  try {
    const { bypassesPageCache } = await writeAndReadBack(join(storageScratch, name), {
      engine,
      usrbioLibrary,
    });
    // A file system can accept O_DIRECT and still cache, as ZFS does. Only bench-storage checks for that.
    const how = bypassesPageCache ? "with O_DIRECT" : "through the page cache";
    return { status: "ok", detail: `wrote and read back ${PAGES} pages, ${how}` };
  } catch (error) {
    return explainEngineRefusal(findingOfRefusal(error, REFUSAL_CODES));
  }
}

function explainEngineRefusal(finding: Finding): Finding {
  // What follows the semicolon is here the real cause, and not a fix.
  if (finding.fix?.includes("not on a 3FS mount")) return { status: "unavailable", detail: finding.fix };
  if (finding.fix?.includes("seccomp")) {
    const fix =
      "allow io_uring in the container's seccomp profile, or set the sysctl kernel.io_uring_disabled=0";
    return { ...finding, fix };
  }
  // With the library loaded and the mount found, 3FS itself has refused.
  if (finding.detail.startsWith("hf3fs_")) return { ...finding, status: "broken" };
  return finding;
}

/** Throws unless every page comes back as it was written. */
async function writeAndReadBack(path: string, io: IoOptions): Promise<IoInfo> {
  const client = await openPageClient({
    path,
    pageBytes: PAGE_BYTES,
    sizeBytes: PAGES * PAGE_BYTES,
    entries: QUEUE_ENTRIES,
    ...io,
  });
  try {
    const pages = await client.allocatePages(2 * PAGES);
    const written = pages.slice(0, PAGES).map((page) => randomFillSync(page));
    const readBack = pages.slice(PAGES);
    const offsets = written.map((_, index) => index * PAGE_BYTES);

    const writes = await client.batchWrite(offsets, written);
    await client.flush();
    const reads = await client.batchRead(offsets, readBack);

    const failed = [...writes, ...reads].find(({ ok }) => !ok);
    if (failed) throw failed.error;
    const changed = written.filter((page, index) => Buffer.compare(page, readBack[index]) !== 0).length;
    if (changed > 0) throw new Error(`${changed} of ${PAGES} pages came back changed`);
    return client.info;
  } finally {
    await client.close();
  }
}
