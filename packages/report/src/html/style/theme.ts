// The page's colours. `--s0` to `--s7` are the palette of the plots' series, and `--unreal` marks figures that are
// simulated or estimated.
const LIGHT_THEME = `color-scheme: light;
  --page: #f5f6f8; --card: #fff; --ink: #1a1f29; --faint: #586274; --line: #e2e5eb; --well: #f0f2f5;
  --good: #14713d; --bad: #bf2331; --warn: #8a5a00; --unreal: #6842b8;
  --s0: #2068c9; --s1: #dd7a0e; --s2: #14967f; --s3: #9257d1; --s4: #d0508f; --s5: #7c8a14; --s6: #35a8d8; --s7: #6d655d;`;
const DARK_THEME = `color-scheme: dark;
  --page: #0f1218; --card: #181c25; --ink: #e5e8ee; --faint: #9ba5b6; --line: #2b313e; --well: #222733;
  --good: #56cf8b; --bad: #ff8189; --warn: #e9b949; --unreal: #bda2f7;
  --s0: #62a3f7; --s1: #f7a544; --s2: #38cbb0; --s3: #b98cf2; --s4: #f484ba; --s5: #bccb45; --s6: #9adff7; --s7: #b5aca2;`;

const TONES = ["good", "bad", "warn"];
const PALETTE = ["s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7"];
const COLOUR_RULES = [...TONES, ...PALETTE].map((name) => `.${name} { color: var(--${name}); }`);
const EDGE_RULES = TONES.map((name) => `.blocks > .edge-${name} { border-left: 4px solid var(--${name}); }`);

export const THEME_STYLE = `
:root { ${LIGHT_THEME} }
@media screen and (prefers-color-scheme: dark) { :root { ${DARK_THEME} } }
${COLOUR_RULES.join("\n")}
${EDGE_RULES.join("\n")}
`;
