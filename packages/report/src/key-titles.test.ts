import { expect, test } from "vitest";
import { keyTitleWithUnit } from "./key-titles.js";

test("a key is written in words, with its unit", () => {
  const titles = {
    maxConcurrency: "Concurrency",
    requestRate: "Request rate (requests/s)",
    isl: "Input length (tokens)",
    gspQuestionLen: "Shared prefix question length (tokens)",
    numThreads: "Threads",
    numGpus: "GPUs",
    kvDtype: "KV dtype",
    ttftMs: "TTFT (ms)",
    durationS: "Duration (s)",
    max_running_requests: "Max running requests",
    constructor: "Constructor",
  };
  expect(Object.keys(titles).map(keyTitleWithUnit)).toEqual(Object.values(titles));
});
