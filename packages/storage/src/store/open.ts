// Opens a keyed store. Its folder holds a manifest (store.json), the keys' records (index) and the pages (pages).
import { constants, mkdir, open, readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { checkValue, codeOf, formatBytes } from "@llmkit/core";
import type { FileClient } from "../client/client.js";
import { checkIoOptions, timeoutFor } from "../client/io-options.js";
import { openFileClient } from "../client/open.js";
import { inspectTarget } from "../client/target.js";
import { withDeadline } from "../deadline.js";
import { StorageError } from "../error.js";
import { fileSize } from "../limits.js";
import { checkMemory } from "../memory.js";
import { IndexFile } from "./index-file.js";
import { waitForLock } from "./lock.js";
import { checkSameGeometry, manifestFor, readManifest, writeManifest } from "./manifest.js";
import { BYTES_PER_KEY, MAX_SLOTS } from "./records.js";
import { Slots } from "./slots.js";
import { KeyedStore } from "./store.js";
import type { PageStore, PageStoreOptions } from "./types.js";

/** Long enough for a process that was just killed to be gone. */
const LOCK_WAIT_MS = 200;
/** What a folder may hold and still count as empty: an atomic write's draft, and a mount point's own folder. */
const IGNORED_NAMES = /^(\.llmkit-\w+\.tmp|lost\+found)$/;

/** Opens the store in a folder, or creates one there. */
export function openPageStore(options: PageStoreOptions): Promise<PageStore> {
  return openKeyedStore(options);
}

/** `openPageStore` for the benchmark, which also uses the store's client. */
export async function openKeyedStore(options: PageStoreOptions): Promise<KeyedStore> {
  const io = checkIoOptions(options);
  const wanted = manifestFor(options);
  const askedSlots =
    options.sizeBytes === undefined ? undefined : slotsIn(options.sizeBytes, wanted.pageBytes);
  options.signal?.throwIfAborted();
  const target = await inspectTarget(withoutTrailingSlash(options.path), io.timeoutMs);
  const folder = target.path;
  const timeoutMs = timeoutFor(target, options.timeoutMs);
  const step = <Value>(work: Promise<Value>): Promise<Value> =>
    withDeadline(`open the store ${folder}`, timeoutMs, work);
  const manifestPath = join(folder, "store.json");
  const indexPath = join(folder, "index");
  const pagesPath = join(folder, "pages");

  await step(prepareFolder(folder, askedSlots !== undefined));
  // Someone else's store.json is refused before anything is created beside it.
  await step(readManifest(manifestPath));
  const indexFile = await step(open(indexPath, constants.O_RDWR | constants.O_CREAT));
  let client: FileClient | undefined;
  try {
    await waitForLock(indexFile.fd, folder, LOCK_WAIT_MS);
    const stored = await step(readManifest(manifestPath));
    const checksums = options.checksums ?? stored?.checksums ?? true;
    if (stored) checkSameGeometry(stored, { ...wanted, checksums }, folder);
    const pagesFile = await inspectTarget(pagesPath, timeoutMs);
    const presentSlots = Math.floor(pagesFile.sizeBytes / wanted.pageBytes);
    const slots = new Slots(capacityOf(askedSlots, presentSlots, wanted.pageBytes));
    const index = new IndexFile(indexFile, slots.records, { path: indexPath, timeoutMs });
    // The index is loaded before the pages file grows, or a record beyond its old end would point at zeros.
    await index.load(presentSlots, options.signal);

    const sizeBytes = slots.records.capacity * wanted.pageBytes;
    if (!stored) await step(writeManifest(manifestPath, wanted));
    client = await openFileClient({
      ...options,
      path: pagesPath,
      sizeBytes,
      overwrite: true,
      readOnly: false,
    }).catch(async (error) => {
      // The new manifest goes, so that the next try may have another page size.
      if (!stored) await step(rm(manifestPath)).catch(() => undefined);
      throw error;
    });
    // A killed process's writes can still be on their way to the device, and they hold this lock until they land.
    await waitForLock(client.fd, folder, timeoutMs);
    return new KeyedStore(client, slots, index, checksums);
  } catch (error) {
    await Promise.allSettled([client?.close(), step(indexFile.close())]);
    throw error;
  }
}

/** A trailing slash would mean that the folder has to exist. A path that is no string is refused later. */
function withoutTrailingSlash(path: string): string {
  return typeof path === "string" ? path.replace(/(.)\/+$/, "$1") : path;
}

/** The number of pages that a store of this size holds. Throws if no store can have that many. */
export function slotsIn(sizeBytes: number, pageBytes: number): number {
  const slots = Math.floor(checkValue("sizeBytes", fileSize, sizeBytes, StorageError) / pageBytes);
  if (slots >= 1 && slots <= MAX_SLOTS) return slots;
  throw StorageError.invalidOption(
    "sizeBytes",
    `must hold from 1 to ${MAX_SLOTS} pages of ${formatBytes(pageBytes)}, not ${slots}`,
  );
}

function capacityOf(askedSlots: number | undefined, presentSlots: number, pageBytes: number): number {
  if (!askedSlots && !presentSlots) {
    throw StorageError.invalidOption("sizeBytes", "must be given for a new store");
  }
  if (askedSlots && askedSlots < presentSlots) {
    throw StorageError.invalidOption("sizeBytes", `must be at least the store's ${presentSlots * pageBytes}`);
  }
  const capacity = askedSlots ?? slotsIn(presentSlots * pageBytes, pageBytes);
  checkMemory(capacity * BYTES_PER_KEY, `${capacity} keys`, "sizeBytes");
  return capacity;
}

/** Refuses a folder with anyone else's files. Creating a store can leave an empty index and a scratch file. */
async function prepareFolder(folder: string, canCreate: boolean): Promise<void> {
  if (canCreate) {
    await mkdir(folder).catch((error) => {
      if (codeOf(error) !== "EEXIST") throw error;
    });
  }
  const names = await readdir(folder);
  if (names.includes("store.json")) return;
  const hasEmptyIndex = names.includes("index") && (await stat(join(folder, "index"))).size === 0;
  const other = names.find((name) => !IGNORED_NAMES.test(name) && !(name === "index" && hasEmptyIndex));
  if (other) throw new StorageError("path-exists", `${folder} is no store, and not empty: it holds ${other}`);
  if (!canCreate) throw StorageError.invalidOption("sizeBytes", "must be given for a new store");
}
