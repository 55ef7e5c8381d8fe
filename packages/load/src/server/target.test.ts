import { expect, test } from "vitest";
import { maskSecrets, parseTarget, placesOf } from "./target.js";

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
  expect(placesOf(target, "chat")[0].path).toBe(path);
});

test("a server's own keys, and the user's headers, are masked wherever they appear", () => {
  const { scrub } = parseTarget({ headers: { "X-JWT": "hush-jwt" } });
  const info = {
    api_keys: ["hush-one"],
    admin_api_key: null,
    max_total_tokens: 7,
    echo: "hush-one hush-jwt",
    command: "run --api-key hush-two -v",
  };
  expect(maskSecrets(info, scrub)).toEqual({
    api_keys: "***",
    admin_api_key: null,
    max_total_tokens: 7,
    echo: "*** ***",
    command: "run --api-key *** -v",
  });
});
