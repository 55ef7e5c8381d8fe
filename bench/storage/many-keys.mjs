// Usage: node many-keys.mjs FOLDER COUNT set|reopen. Times the step, then looks for every key.
import { join } from "node:path";
import { openPageStore } from "@llmkit/storage";

const [folder, count, step] = [process.argv[2], Number(process.argv[3]), process.argv[4]];
const [BATCH, pageBytes] = [500, 16];
const startedAt = performance.now();
const store = await openPageStore({
  path: join(folder, "keys"),
  sizeBytes: count * pageBytes,
  pageBytes,
  dtype: "u32",
  direct: false,
});
const pages = await store.allocatePages(BATCH);
const views = pages.map((page) => new DataView(page.buffer, page.byteOffset));
const keysFrom = (/** @type {number} */ first) => pages.map((_, i) => `key-${first + i}`);

for (let first = 0; step === "set" && first < count; first += BATCH) {
  for (const [i, view] of views.entries()) view.setUint32(0, first + i);
  await store.batchSet(keysFrom(first), pages);
}
const seconds = (performance.now() - startedAt) / 1000;
let found = 0;
for (let first = 0; first < count; first += BATCH) {
  const keys = keysFrom(first);
  if (step === "set") found += store.countLeadingHits(keys);
  else
    found += (await store.batchGet(keys, pages)).filter(
      ({ hit }, i) => hit && views[i].getUint32(0) === first + i,
    ).length;
}
await store.close();
console.log(JSON.stringify({ found, seconds }));
