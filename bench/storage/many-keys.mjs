// Usage: node many-keys.mjs FOLDER COUNT set|reopen
// Times filling a store with COUNT keys, or opening that store again, and then looks for every key.
import { join } from "node:path";
import { openPageStore } from "@llmkit/storage";

const BATCH = 500;
const PAGE_BYTES = 16;

const [folder, countText, step] = process.argv.slice(2);
const count = Number(countText);
const startedAt = performance.now();
const store = await openPageStore({
  path: join(folder, "keys"),
  sizeBytes: count * PAGE_BYTES,
  pageBytes: PAGE_BYTES,
  dtype: "u32",
  direct: false,
});
const pages = await store.allocatePages(BATCH);
const views = pages.map((page) => new DataView(page.buffer, page.byteOffset));
const keysFrom = (/** @type {number} */ first) => pages.map((_, i) => `key-${first + i}`);

if (step === "set") {
  for (let first = 0; first < count; first += BATCH) {
    for (const [i, view] of views.entries()) view.setUint32(0, first + i);
    await store.batchSet(keysFrom(first), pages);
  }
}
const seconds = (performance.now() - startedAt) / 1000;

let found = 0;
for (let first = 0; first < count; first += BATCH) {
  const keys = keysFrom(first);
  if (step === "set") {
    found += store.countLeadingHits(keys);
  } else {
    const results = await store.batchGet(keys, pages);
    found += results.filter(({ hit }, i) => hit && views[i].getUint32(0) === first + i).length;
  }
}
await store.close();
console.log(JSON.stringify({ found, seconds }));
