import { constants, mkdir, open, readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { codeOf, formatBytes } from "@llmkit/core";
import type { FileClient } from "../client/client.js";
import { checkIoOptions, openFileClient } from "../client/open.js";
import { inspect } from "../client/target.js";
import { attempt } from "../deadline.js";
import { StorageError } from "../error.js";
import { badOption, checkMemory, whole } from "../limits.js";
import { IndexFile } from "./index-file.js";
import { lock } from "./lock.js";
import { checkSameMeaning, manifestFor, readManifest, writeManifest } from "./manifest.js";
import { BYTES_PER_KEY, MAX_SLOTS } from "./records.js";
import { Slots } from "./slots.js";
import { KeyedStore } from "./store.js";
import type { PageStore, PageStoreOptions } from "./types.js";

// Long enough for a process that was just killed to be gone.
const LOCK_PATIENCE_MS = 200;

/** Opens the store in a folder, or creates one there. */
export function openPageStore(options: PageStoreOptions): Promise<PageStore> {
  return openKeyedStore(options);
}

export async function openKeyedStore(options: PageStoreOptions): Promise<KeyedStore> {
  const { timeoutMs } = checkIoOptions(options);
  const wanted = manifestFor(options);
  const asked = options.sizeBytes === undefined ? undefined : slotsIn(options.sizeBytes, wanted.pageBytes);
  options.signal?.throwIfAborted();
  const { path: folder } = await inspect(options.path?.replace?.(/(.)\/+$/, "$1"), timeoutMs);
  const step = <Value>(work: Promise<Value>): Promise<Value> =>
    attempt(`open the store ${folder}`, timeoutMs, work);
  const [manifestPath, indexPath, pagesPath] = ["store.json", "index", "pages"].map((name) =>
    join(folder, name),
  );

  await step(prepareFolder(folder, asked !== undefined));
  // Someone else's store.json is refused before anything is created beside it.
  await step(readManifest(manifestPath));
  const indexFile = await step(open(indexPath, constants.O_RDWR | constants.O_CREAT));
  let client: FileClient | undefined;
  try {
    await lock(indexFile.fd, folder, LOCK_PATIENCE_MS);
    const stored = await step(readManifest(manifestPath));
    const checksums = options.checksums ?? stored?.checksums ?? true;
    if (stored) checkSameMeaning(stored, { ...wanted, checksums }, folder);
    const present = Math.floor((await inspect(pagesPath, timeoutMs)).sizeBytes / wanted.pageBytes);
    const slots = new Slots(capacityOf(asked, present, wanted.pageBytes));
    const index = new IndexFile(indexFile, slots.records, { path: indexPath, timeoutMs });
    // Before the pages can grow: a record beyond their end would then point at zeros.
    await index.load(present, options.signal);

    const sizeBytes = slots.records.capacity * wanted.pageBytes;
    if (!stored) await step(writeManifest(manifestPath, wanted));
    client = await openFileClient({
      ...options,
      path: pagesPath,
      sizeBytes,
      overwrite: true,
      readOnly: false,
    }).catch(async (error) => {
      // So that the next try may have another page size.
      if (!stored) await step(rm(manifestPath)).catch(() => undefined);
      throw error;
    });
    // A killed process's writes can still be on their way to the device, and they hold this lock until they land.
    await lock(client.fd, folder, timeoutMs);
    return new KeyedStore(client, slots, index, checksums);
  } catch (error) {
    await Promise.allSettled([client?.close(), step(indexFile.close())]);
    throw error;
  }
}

export function slotsIn(sizeBytes: number, pageBytes: number): number {
  const slots = Math.floor(whole("sizeBytes", sizeBytes) / pageBytes);
  if (slots >= 1 && slots <= MAX_SLOTS) return slots;
  throw badOption(
    "sizeBytes",
    `must hold from 1 to ${MAX_SLOTS} pages of ${formatBytes(pageBytes)}, not ${slots}`,
  );
}

function capacityOf(asked: number | undefined, present: number, pageBytes: number): number {
  if (!asked && !present) throw badOption("sizeBytes", "must be given for a new store");
  if (asked && asked < present)
    throw badOption("sizeBytes", `must be at least the store's ${present * pageBytes}`);
  const capacity = asked ?? slotsIn(present * pageBytes, pageBytes);
  checkMemory(capacity * BYTES_PER_KEY, `${capacity} keys`, "sizeBytes");
  return capacity;
}

/** Refuses a folder with anyone else's files. Creating a store can leave an empty index and a scratch file. */
async function prepareFolder(folder: string, canCreate: boolean): Promise<void> {
  if (canCreate) await mkdir(folder).catch((error) => codeOf(error) === "EEXIST" || Promise.reject(error));
  const names = await readdir(folder);
  if (names.includes("store.json")) return;
  const emptyIndex = names.includes("index") && (await stat(join(folder, "index"))).size === 0;
  const other = names.find(
    (name) => !/^(\.llmkit-\w+\.tmp|lost\+found)$/.test(name) && !(name === "index" && emptyIndex),
  );
  if (other) throw new StorageError("path-exists", `${folder} is no store, and not empty: it holds ${other}`);
  if (!canCreate) throw badOption("sizeBytes", "must be given for a new store");
}
