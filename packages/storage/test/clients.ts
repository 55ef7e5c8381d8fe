import { join } from "node:path";
import { onTestFinished } from "vitest";
import { openPageClient } from "../src/client/open.js";
import type { PageClient, PageClientOptions } from "../src/client/types.js";
import { fakeMount, usrbioLibrary } from "./fake-3fs.js";

export const PAGE = 8192;

/** A client of 64 pages on a new file, closed when the test ends. */
export async function newClient(
  options: Partial<PageClientOptions>,
  faults?: Record<string, number>,
): Promise<{ client: PageClient; path: string }> {
  const path = options.path ?? join(fakeMount(faults), "pages.bin");
  const client = await openPageClient({
    sizeBytes: 64 * PAGE,
    pageBytes: PAGE,
    usrbioLibrary,
    ...options,
    path,
  });
  onTestFinished(() => client.close());
  return { client, path };
}

/** Shorter to read in a failure than the bytes, and quicker to compare. */
export function same(a: Uint8Array, b: Uint8Array): boolean {
  return Buffer.compare(a, b) === 0;
}
