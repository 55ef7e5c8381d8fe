// A request with a secret in every place that can hold one, and the ways in which a server can echo them.
import { event } from "./harness.js";

export const query = "?api-version=2024-10-21&key=hush-query&code=hush%2Fsigned";
export const secretOptions = {
  inheritedApiKey: "hush-inherited",
  headers: { "x-team": "hush-header", cookie: "session=hush-cookie" },
  extraRequestBody: { accessToken: "hush-token", auth: { api_key: "hush-nested" }, top_p: 0.5 },
};

/** The secrets of a request with nothing around them, so that only their values give them away. */
export function echoOf({ query, authorization, body }) {
  const inQuery = [...new URLSearchParams(query).values()];
  const inBody = [body?.accessToken, body?.auth?.api_key];
  return [...inQuery, ...inBody, authorization?.split(" ")[1], "hush-header", "hush-cookie"].join(" ");
}

export const failures = {
  status: (text) => ({ status: 400, text: JSON.stringify({ error: { message: text } }) }),
  event: (text) => ({ text: event({ error: text }) }),
  page: (text) => ({ text: `<html>${text}</html>` }),
};
