import { expect, test } from "vitest";
import { event, gateway, oneToken, run } from "./harness.js";

const query = "?api-version=2024-10-21&key=hush-query&code=hush%2Fsigned";
const secretOptions = {
  inheritedApiKey: "hush-inherited",
  headers: { "x-team": "hush-header", cookie: "session=hush-cookie" },
  extraRequestBody: { accessToken: "hush-token", auth: { api_key: "hush-nested" }, top_p: 0.5 },
};

/** The secrets of a request with nothing around them, so that only their values give them away. */
function echoOf({ query, authorization, body }) {
  const inQuery = [...new URLSearchParams(query).values()];
  const inBody = [body?.accessToken, body?.auth?.api_key];
  return [...inQuery, ...inBody, authorization?.split(" ")[1], "hush-header", "hush-cookie"].join(" ");
}

const failures = {
  status: (text) => ({ status: 400, text: JSON.stringify({ error: { message: text } }) }),
  event: (text) => ({ text: event({ error: text }) }),
  page: (text) => ({ text: `<html>${text}</html>` }),
};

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
