import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { start } from "../../../test/run.js";
import { ioEngineNames } from "../src/engines/engine.js";
import { fakeMount, usrbioLibrary } from "./fake-3fs.js";
import { get, newStore } from "./stores.js";

const writer = fileURLToPath(new URL("./kill-writer.mjs", import.meta.url));
const SLOTS = 48;
/** kill-writer.mjs keeps three batches of four pages under way. */
const IN_FLIGHT = 12;
const KILLS = 10;

// Without checksums, only the order of the writes stands between a kill and a wrong page.
test.each([...ioEngineNames.map((engine) => [engine, false]), ["auto", true]])(
  "after kill -9, every get is right or a miss (%s, checksums %s)",
  async (engine, checksums) => {
    const path = join(fakeMount(), "store");
    const options = {
      path,
      engine,
      checksums,
      usrbioLibrary,
      dtype: "bf16",
      pageBytes: 2 ** 17,
      sizeBytes: SLOTS * 2 ** 17,
    };
    let known = [];
    for (let kill = 0; kill < KILLS; kill++) {
      const prefix = `run${kill}-`;
      const { child, finished, waitFor } = start(process.execPath, [
        writer,
        JSON.stringify({ ...options, prefix }),
      ]);
      // The first kills land while the store is being created or opened.
      await waitFor(kill < 3 ? /opening/ : /evicting/);
      await setTimeout(Math.random() * 30);
      child.kill("SIGKILL");
      const { stdout, exitCode } = await finished;
      expect(exitCode).toBeNull();

      const confirmed = stdout.split(" ").filter(Boolean);
      const unconfirmed = Array.from({ length: confirmed.length + 2 * IN_FLIGHT }, (_, i) => prefix + i);
      const keys = [...new Set([...known, ...unconfirmed])];
      const { store } = await newStore(options);
      const answers = await get(store, keys);
      known = answers.filter((answer) => answer !== "-");
      expect(known).toEqual(keys.filter((_, i) => answers[i] !== "-"));
      expect(known).toHaveLength(store.keyCount);
      expect(known).toEqual(expect.arrayContaining(confirmed.slice(-(SLOTS - 2 * IN_FLIGHT))));
      await store.close();
    }
  },
);
