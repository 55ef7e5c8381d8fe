import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { scratchFolder } from "../../../test/scratch.js";
import { diffRecordings, runCapture } from "../src/index.js";

export const fakeEngine = fileURLToPath(new URL("fake-engine.mjs", import.meta.url));
export const tinyLoad = { "random-input-len": 20, "random-output-len": 4, "num-prompts": 3 };

/** A folder with a suite for the fake engine. Its baseline is `out-s`. */
export function project(suite) {
  const folder = scratchFolder();
  const path = (name) => join(folder, name);
  const read = (name) => readFileSync(path(name), "utf8");
  const edit = (content) =>
    writeFileSync(
      path("s.yaml"),
      JSON.stringify({ engine: "sglang", command: [fakeEngine], model: "m", ...content }),
    );
  edit(suite);
  const options = { suite: path("s.yaml"), workDir: folder };
  return {
    folder,
    options,
    path,
    read,
    edit,
    fake: (behaviour) => writeFileSync(path("fake.json"), JSON.stringify(behaviour)),
    record: (more) => runCapture({ ...options, ...more }),
    check: (more) => runCapture({ ...options, check: true, ...more }),
    starts: () => (existsSync(path("starts.txt")) ? read("starts.txt").trim().split("\n") : []),
    contents: (name) =>
      Object.fromEntries(readdirSync(path(name)).map((file) => [file, read(join(name, file))])),
  };
}

export const only = (...clients) => ({ experiments: [{ name: "default", clients }] });

/** Compares two folders with these files. */
export function diffOf(recorded, now, options) {
  return diffRecordings(scratchFolder(recorded), scratchFolder(now), options);
}

/** Each drifted fact as `[file, fact, recorded, now]`, and each file that only one side has. */
export function drifts({ files }) {
  return files.flatMap(({ file, status, differences }) =>
    status === "missing" || status === "extra"
      ? [[file, status]]
      : differences.map(({ fact, recorded, now }) => [file, fact, recorded, now]),
  );
}

export const jsonLines = (...rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");

/** The part of SGLang's table that holds facts. */
export function table({ requests = 64, generated = 8192, retokenized = generated, ttft = 50 } = {}) {
  return Object.entries({
    "Successful requests": requests,
    "Total input tokens": 32768,
    "Total generated tokens": generated,
    "Total generated tokens (retokenized)": retokenized,
    "Mean TTFT (ms)": ttft.toFixed(2),
    "Median TTFT (ms)": ttft.toFixed(2),
  })
    .map(([label, value]) => `${`${label}:`.padEnd(41)}${String(value).padEnd(10)}\n`)
    .join("");
}
