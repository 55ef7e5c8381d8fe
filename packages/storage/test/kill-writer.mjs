// Sets new keys for ever, in overlapping batches, and prints each key once its set is confirmed.
import { createHash } from "node:crypto";
import { writeSync } from "node:fs";
import { openPageStore } from "../dist/index.js";

const { prefix, ...options } = JSON.parse(process.argv[2]);
writeSync(2, "opening\n");
const store = await openPageStore(options);
let next = 0;
for (let lane = 0; lane < 3; lane++) run();

async function run() {
  const pages = await store.allocatePages(4);
  for (;;) {
    const keys = pages.map((page) => {
      const key = `${prefix}${next++}`;
      Buffer.from(page.buffer, page.byteOffset, page.length).fill(createHash("sha256").update(key).digest());
      return key;
    });
    if (!(await store.batchSet(keys, pages)).every(({ ok }) => ok)) process.exit(1);
    writeSync(1, `${keys.join(" ")} `);
    if (next > 3 * store.capacity && next <= 3 * store.capacity + 12) writeSync(2, "evicting\n");
  }
}
