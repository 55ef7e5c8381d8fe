import { expect, test } from "vitest";
import { parseTarget, pathsOf } from "./target.js";

test.each([
  ["a:1", undefined, "/v1/chat/completions"],
  ["a:1/v1?next=http://b", undefined, "/v1/chat/completions"],
  ["http://a/p/v1/", undefined, "/p/v1/chat/completions"],
  ["http://a/p/v1/completions", "completions", "/p/v1/chat/completions"],
  ["https://a/v1beta/openai/", undefined, "/v1beta/openai/chat/completions"],
  ["https://a/v1beta/openai/chat/completions", "chat", "/v1beta/openai/chat/completions"],
  ["http://a/generate", "generate", "/v1/chat/completions"],
])("%s names route %s, and chat is likeliest at %s", (baseUrl, route, path) => {
  const target = parseTarget({ baseUrl });
  expect(target.named?.route).toBe(route);
  expect(pathsOf(target, "chat")[0].path).toBe(path);
});
