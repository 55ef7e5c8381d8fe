import { expect, test } from "vitest";
import { echoOf, failures, query, secretOptions } from "./echoed-secrets.js";
import { gateway, oneToken, run } from "./harness.js";

test.each(Object.keys(failures))("no secret that a server echoes in an error %s is kept", async (form) => {
  for (const successes of [0, 1]) {
    let generations = 0;
    const server = await gateway((request) => {
      if (!request.authorization) return { status: 401 };
      const isGood = request.body?.stream && generations++ < successes;
      return isGood ? { text: oneToken } : failures[form](echoOf(request));
    });
    const ran = await run(server.url + query, { ...secretOptions, numPrompts: 2 });
    expect(ran.document.cases[0].failures[0].messages[0]).toContain("2024-10-21 *** ***");
    expect(JSON.stringify(ran)).not.toContain("hush");
  }
});
