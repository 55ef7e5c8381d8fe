import { checkOptions } from "@llmkit/core";
import { expect, test } from "vitest";
import { LoadError } from "../error.js";
import { workloadOptions } from "../option-table.js";
import { checkWorkloadOptions, openWorkload, type WorkloadOptions } from "./index.js";

test.each<[WorkloadOptions, string]>([
  [{ datasetName: "alpaca" as "custom" }, "datasetName must be one of random, random-ids,"],
  [{ randomInputLen: 0 }, "randomInputLen must be a whole number from 1 to 10000000, got 0"],
  [{ randomOutputLen: 1.5 }, "randomOutputLen must be a whole number"],
  [{ randomRangeRatio: 1.1 }, "randomRangeRatio must be a number from 0 to 1, got 1.1"],
  [{ mooncakeSlowdownFactor: Number.NaN }, "mooncakeSlowdownFactor must be a number"],
  [{ datasetName: "sharegpt" }, "datasetPath must name the sharegpt file"],
  [{ datasetPath: "" }, "datasetPath must name the dataset file"],
  [{ datasetName: "mooncake", datasetPath: "t", numTurns: 2 }, "numTurns must be 1"],
  [{ datasetName: "multi-turn", tokenizePrompt: true }, "tokenizePrompt cannot be used for conversations"],
  [{ gspNumGroups: 4 }, "gspNumGroups is for the generated-shared-prefix dataset"],
  [
    { datasetName: "generated-shared-prefix", gspNumGroups: 1e6, gspPromptsPerGroup: 11 },
    "gspPromptsPerGroup must be at most 10",
  ],
])("refuses %j", (options, message) => {
  expect(() => checkWorkloadOptions(options)).toThrow(
    expect.objectContaining({
      code: "invalid-option",
      option: message.split(" ")[0],
      message: expect.stringContaining(message),
    }),
  );
});

test("spelling out the defaults, or passing undefined, changes nothing", async () => {
  const params = async (options: WorkloadOptions) =>
    (await openWorkload(options, { seed: 1, overheadTokens: 0 })).params;
  expect(await params({})).toEqual({
    dataset: "random",
    randomInputLen: 1024,
    randomOutputLen: 1024,
    randomRangeRatio: 0,
    numTurns: 1,
    tokenizePrompt: false,
  });
  const defaults = checkOptions(workloadOptions, {}, LoadError);
  expect(await params(defaults)).toEqual(await params({ randomInputLen: undefined }));
});

test("random ignores the dataset path that SGLang's scripts give it", async () => {
  const options: WorkloadOptions = { datasetName: "random", datasetPath: "absent.json" };
  expect((await openWorkload(options, { seed: 1, overheadTokens: 0 })).params.dataset).toBe("random");
});
