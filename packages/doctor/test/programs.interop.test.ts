import { dirname } from "node:path";
import { expect, test, vi } from "vitest";
import { llamaServer, python, tfjsFolder } from "../../../test/peers.js";
import { runDoctor } from "../src/index.js";

test("the real programs pass, and a package that Python lacks is unavailable", async () => {
  vi.stubEnv("PATH", `${dirname(llamaServer)}:${process.env.PATH}`);
  vi.stubEnv("LLMKIT_TFJS_DIR", tfjsFolder);
  const only = ["tfjs", "compiler", "llama-server", "ktransformers", "mpirun"];
  const { checks } = await runDoctor({ only, python });
  expect(checks.map(({ status, detail }) => [status, detail])).toEqual([
    ["ok", expect.stringContaining("right answers in fp32")],
    ["ok", expect.stringMatching(/\d+\.\d+/)],
    ["ok", expect.stringMatching(/^version: .*, on /)],
    ["unavailable", `${python} has no kt_kernel`],
    ["ok", expect.stringContaining("MPI")],
  ]);
});
