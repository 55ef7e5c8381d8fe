import { defineConfig, type TestProjectInlineConfiguration } from "vitest/config";

function project(name: string, include: string[], seconds: number): TestProjectInlineConfiguration {
  const timeout = seconds * 1000;
  return { test: { name, include, testTimeout: timeout, hookTimeout: timeout } };
}

export default defineConfig({
  test: {
    projects: [
      project("unit", ["{packages,apps}/*/src/**/*.test.ts", "scripts/*.test.ts"], 120),
      project("interop", ["{packages,apps}/*/test/**/*.interop.test.ts"], 300),
      project("install", ["test/*.install.test.ts"], 900),
    ],
  },
});
