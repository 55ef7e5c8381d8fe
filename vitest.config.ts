import { availableParallelism } from "node:os";
import { defineConfig, type TestProjectInlineConfiguration } from "vitest/config";

function project(
  name: string,
  include: string[],
  seconds: number,
  globalSetup?: string,
): TestProjectInlineConfiguration {
  const timeout = seconds * 1000;
  return { test: { name, include, testTimeout: timeout, hookTimeout: timeout, globalSetup } };
}

export default defineConfig({
  test: {
    // Most tests wait on a child process, so even two CPUs can run two files.
    maxWorkers: Math.max(2, availableParallelism() - 1),
    projects: [
      project("unit", ["{packages,apps}/*/src/**/*.test.ts", "scripts/*.test.ts"], 120),
      project("interop", ["{packages,apps}/*/test/**/*.interop.test.ts"], 300),
      project("interop-full", ["{packages,apps}/*/test/**/*.full.test.ts"], 1800),
      project("gpu", ["{packages,apps}/*/test/**/*.gpu.test.ts"], 300),
      project("install", ["test/*.install.test.ts"], 900, "test/packed.setup.ts"),
      project("release", ["test/*.release.test.ts"], 1800, "test/packed.setup.ts"),
    ],
  },
});
