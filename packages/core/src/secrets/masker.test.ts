import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Masker } from "./masker.js";

const quoted = (word) => `'${word.replaceAll("'", "'\\''")}'`;
const doubleQuoted = (word) => `"${word.replace(/["\\$`]/g, "\\$&")}"`;

describe("a command", () => {
  test.each([
    ["b --api-key hush --seed 1", "b --api-key *** --seed 1"],
    ["b --api-key=hush", "b --api-key=***"],
    ["b --api-key 'two words' && echo done", "b --api-key '***' && echo done"],
    ["b --admin-token hush model", "b --admin-token *** model"],
    ["b --header Cookie=sid=hush", "b --header Cookie=***"],
    ["b --header 'Authorization=Token hush'", "b --header 'Authorization=***'"],
    [
      "b --header X-Team=ml Ocp-Apim-Subscription-Key=hush",
      "b --header X-Team=*** Ocp-Apim-Subscription-Key=***",
    ],
    ["b --header=X-Anything=hush", "b --header=X-Anything=***"],
    ["curl -H 'X-Anything: hush' -u me:hush h", "curl -H 'X-Anything: ***' -u me:*** h"],
    ["b --base-url u:pw@host:80", "b --base-url ***@host:80"],
    ["b --base-url http://me@corp.example:pw@127.0.0.1:1/v1", "b --base-url http://***@127.0.0.1:1/v1"],
    ["b --base-url me@corp.example:pw@127.0.0.1:1", "b --base-url ***@127.0.0.1:1"],
    ["b --cache redis://:a/b@h", "b --cache redis://***@h"],
    ["b --cache redis://me:12/b@h:1/0", "b --cache redis://***@h:1/0"],
    ["b --url 'http://me:a#b?c@h'", "b --url 'http://***@h'"],
    ["b --url https://hush@h/repo", "b --url https://***@h/repo"],
    [
      "b --url 'http://h/v1?api-version=2024-10-21&code=hush'",
      "b --url 'http://h/v1?api-version=2024-10-21&code=***'",
    ],
    ["b --url http://h/v1?version=1&code=hush --json", "b --url http://h/v1?version=1&code=*** --json"],
    ["b --url http://me:p@ss/word@h:1/v1", "b --url http://***@h:1/v1"],
    ["b --url http://me:pw@h:1/v1?user=me@corp.example", "b --url http://***@h:1/v1?user=***"],
    ["b --url http://h:1/v1?user=me@corp.example", "b --url http://h:1/v1?user=***"],
    ["b --base-url hush@h:1", "b --base-url ***@h:1"],
    ["b --model https://me:hush@h/m", "b --model https://***@h/m"],
    ["curl --header 'X-A: hush' http://h:1/v1", "curl --header 'X-A: ***' http://h:1/v1"],
    ["HF_TOKEN_WORK=hush OPENAI_API_KEY_TEAM_A=hush b", "HF_TOKEN_WORK=*** OPENAI_API_KEY_TEAM_A=*** b"],
    ["b --url h:1/v1?code=hush", "b --url h:1/v1?code=***"],
    [`b --extra '{"token":"hush","top_p":1}'`, `b --extra '{"token":"***","top_p":1}'`],
    [`b --extra '{"auth":{"user":"a b","pin":"x"}}'`, `b --extra '{"auth":{"user":"***","pin":"***"}}'`],
    [`b --extra '{"auth":{"pin":123456},"n":1}'`, `b --extra '{"auth":{"pin":***},"n":1}'`],
    [`b --extra '{"extra_headers":{"X-A":"hush"}}'`, `b --extra '{"extra_headers":{"X-A":"***"}}'`],
    ["sh -c 'b --api-key hush --json'", "sh -c 'b --api-key *** --json'"],
    ["GITHUB_PAT=hush PGPASSWORD=x b --json", "GITHUB_PAT=*** PGPASSWORD=*** b --json"],
    ["sh -c 'API_KEY=hush b --json'", "sh -c 'API_KEY=*** b --json'"],
    ["docker run -e AWS_CREDENTIALS=hush image", "docker run -e AWS_CREDENTIALS=*** image"],
  ])("%s", (command, masked) => {
    expect(new Masker().maskCommand(command)).toBe(masked);
    expect(new Masker().maskCommand(masked)).toBe(masked);
  });

  test.each([
    "b --max-total-tokens 40000 --kt-max-deferred-experts-per-token 2 --tokenizer a/b --keys 1000",
    "b --api-key-file /run/key --tls-key server.pem --no-auth model",
    "b --api-key $MY_KEY --header Content-Type=text/plain",
    `b --extra '{"eos_token":"</s>","stop_token_ids":[1],"max_tokens":5}'`,
    "ssh me@h b --model qwen3:8b@main --tag h100:tp8@night",
    "HF_TOKEN_PATH=/run/token b --access-token-ttl 3600",
    "docker run --user 1000:1000 image:1@sha256:abc",
    "mpirun -H a:4,b:4 b --model org/name@main --url https://h:8000/models/@cf/name",
  ])("is left alone: %s", (command) => {
    expect(new Masker().maskCommand(command)).toBe(command);
  });

  test("keeps no secret, whatever its characters and however deeply it is quoted", () => {
    const noise = fc.stringMatching(/^[ -~]{0,6}$/);
    const places = [
      (secret) => ["--api-key", secret],
      (secret) => ["--header", `X-Anything=${secret}`],
      (secret) => ["--extra-request-body", JSON.stringify({ accessToken: secret })],
      (secret) => ["--base-url", `http://me:${secret}@host:1`],
    ];
    const quotings = fc.array(fc.constantFrom(quoted, doubleQuoted), { minLength: 1, maxLength: 3 });
    fc.assert(
      fc.property(noise, fc.constantFrom(...places), quotings, (middle, place, [inner, ...outer]) => {
        const command = ["b", ...place(`head${middle}tail`).map(inner), "--json"].join(" ");
        const nested = outer.reduce((text, quote) => `sh -c ${quote(text)}`, command);
        const masked = new Masker().maskCommand(nested);
        expect(masked).not.toMatch(/head(?!er)|tail/);
        expect(masked).toContain("--json");
      }),
      { numRuns: 2000, seed: 1 },
    );
  });
});

describe("running text", () => {
  test.each([
    ["ServerArgs(api_key='hush', admin_api_key=None)", "ServerArgs(api_key='***', admin_api_key=None)"],
    ["args: {'api_key': ['hush']}", "args: {'api_key': ['***']}"],
    ['{"error":"bad {\\"accessToken\\":\\"hush\\"}"}', '{"error":"bad {\\"accessToken\\":\\"***\\"}"}'],
    ["Authorization: Bearer abcdefgh", "Authorization: Bearer ***"],
    ["connecting to redis://:a/b@h.", "connecting to redis://***@h."],
    ["GET https://h/f?sig=hush&page=2 failed", "GET https://h/f?sig=***&page=2 failed"],
    ["started with --api-key k-123 --port 1", "started with --api-key *** --port 1"],
  ])("%s", (text, masked) => {
    expect(new Masker().mask(text)).toBe(masked);
  });

  test.each([
    "Prefill batch, #new-token: 1234567, #cached-token: 0, token usage: 0.10",
    "print_info: BOS token = 50256 '<|endoftext|>'",
    '{"token": " something", "logprob": -1}',
    "--api-key must be printable; give --api-key KEY, or the password: it is wrong",
  ])("is left alone: %s", (text) => {
    expect(new Masker().mask(text)).toBe(text);
  });

  test("hides what a server quotes of a secret, in any of its encodings", () => {
    const masker = new Masker({
      values: ['a"b/c d+e'],
      urls: ["me:p%40ssword@h"],
      headers: { Cookie: "theme=dark; sid=abcdef", "X-Anything": "Token lowercaseonly" },
      data: { nested: { api_key: "from-body" } },
    });
    const echoes = ['a\\"b/c d+e', "a%22b%2Fc%20d%2Be", "p@ssword", btoa("me:p@ssword")];
    for (const echo of [...echoes, "abcdef", "lowercaseonly", "from-body"]) {
      expect(masker.mask(`got ${echo}!`)).toBe("got ***!");
    }
  });

  test.each([
    ["a&b<c>d", "a&amp;b&lt;c&gt;d"],
    ["a&b<c>d", "a\\u0026b\\u003cc\\u003ed"],
    ["pässword", "p\\u00e4ssword"],
    ["two  spaces", "two spaces"],
  ])("hides %s where it comes back as %s", (secret, echo) => {
    expect(new Masker({ values: [secret] }).mask(`got ${echo}!`)).toBe("got ***!");
  });

  test("shows a word of the command that an inherited secret happens to equal, but never a generated key", () => {
    const inherited = { CACHE_PASSWORD: "flashinfer", MODEL_KEY: "Qwen/Qwen3-8B", A_TOKEN: "k3Jd93Kd01mZq" };
    const argv = ["--model", "Qwen/Qwen3-8B", "--backend", "flashinfer", "--other", "k3Jd93Kd01mZq"];
    expect(new Masker({ argv, inherited }).maskArguments(argv)).toEqual([...argv.slice(0, -1), "***"]);
    expect(new Masker({ inherited }).mask("uses flashinfer")).toBe("uses ***");
  });
});

describe("data", () => {
  test("loses its credential fields, and their values wherever they recur", () => {
    const settings = { accessToken: "hush-123", note: "uses hush-123", argv: ["--password", "x"], tp: 2 };
    expect(new Masker().maskData(settings)).toEqual({
      accessToken: "***",
      note: "uses ***",
      argv: ["--password", "***"],
      tp: 2,
    });
  });

  test("loses a credential that is a number, and keeps counts and figures", () => {
    const figures = { keys: 1_000_000, token: 42, kvBytesPerToken: 131_072, bytesOfToken: 131_072 };
    expect(new Masker().maskData(figures)).toEqual(figures);
    const data = { accessToken: 4321, token: 987_654_321, auth: { pin: 123_456 } };
    expect(new Masker().maskData(data)).toEqual({ accessToken: "***", token: "***", auth: { pin: "***" } });
    expect(new Masker({ data }).mask("bad 987654321")).toBe("bad ***");
  });

  test("keeps a JSON schema whose fields are named like credentials", () => {
    const data = { schema: { properties: { key: { type: "string" }, password: { type: "integer" } } } };
    const masker = new Masker({ data });
    expect(masker.maskData(data)).toEqual(data);
    expect(masker.mask("a string")).toBe("a string");
  });

  test("loses every value of a URL's query, also without a scheme", () => {
    const masked = new Masker().maskData({ baseUrl: "h:1/v1?api-version=1&code=hush" });
    expect(masked).toEqual({ baseUrl: "h:1/v1?api-version=1&code=***" });
  });

  test("keeps the name in an entry of a name and its values", () => {
    const differences = [
      { key: "server.tp_size", base: "1", new: "2" },
      { key: "extraBody.token", base: "one", new: "two" },
    ];
    expect(new Masker().maskData(differences)).toEqual([
      differences[0],
      { key: "extraBody.token", base: "***", new: "***" },
    ]);
  });

  test("that llmkit wrote keeps words and numbers that a header or a key happens to equal", () => {
    const argv = ["--header", "X-Route=random", "X-Model=qwen3-8b", "X-Rank=1", "--api-key", "measured"];
    const result = { source: "measured", params: { dataset: "random", model: "qwen3-8b", size: "1" } };
    const masker = new Masker({ argv }, { ownText: true });
    expect(masker.maskData(result)).toEqual(result);
    expect(masker.mask("bad X-Rank=1")).toBe("bad X-Rank=***");
  });
});
