import { createHash } from "node:crypto";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { openPageStore } from "../src/store/open.js";
import type { PageStore, PageStoreOptions } from "../src/store/types.js";
import { PAGE, same } from "./clients.js";
import { fakeMount, usrbioLibrary } from "./fake-3fs.js";

/** A store of four pages, closed when the test ends. */
export async function newStore(
  options: Partial<PageStoreOptions> = {},
  faults?: Record<string, number>,
): Promise<{ store: PageStore; path: string }> {
  const path = options.path ?? join(fakeMount(faults), "store");
  const store = await openPageStore({
    sizeBytes: 4 * PAGE,
    pageBytes: PAGE,
    dtype: "bf16",
    usrbioLibrary,
    ...options,
    path,
  });
  onTestFinished(() => store.close());
  return { store, path };
}

/** kill-writer.mjs makes the same. */
export function pageFor(key: string, bytes = PAGE): Buffer {
  return Buffer.alloc(bytes, createHash("sha256").update(key).digest());
}

export function set(store: PageStore, keys: Iterable<string>): ReturnType<PageStore["batchSet"]> {
  return store.batchSet(
    [...keys],
    [...keys].map((key) => pageFor(key, store.pageBytes)),
  );
}

/** For each key: itself on a hit with the right bytes, `-` on a miss, or else the error's code. */
export async function get(store: PageStore, keys: Iterable<string>): Promise<string[]> {
  const list = [...keys];
  const pages = list.map(() => Buffer.alloc(store.pageBytes));
  return (await store.batchGet(list, pages)).map(({ hit, error }, i) => {
    if (!hit) return error?.code ?? "-";
    return same(pages[i], pageFor(list[i], store.pageBytes)) ? list[i] : "WRONG BYTES";
  });
}
