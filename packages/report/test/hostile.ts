import { caseWith, documentOf } from "../../../test/documents.js";
import { compareResults, type ResultDocument } from "../../results/src/index.js";

/** Markup, links, formulas and a change of writing direction, as a server's reply or a file name may hold. */
export const hostile: string[] = [
  '</title></svg></script><img src=x onerror="window.ran=1"><script>window.ran=1</script>',
  "[link](https://example.com) ![i](x) **bold** _it_ ~~gone~~ `code` | cell \\| <b>tag</b> &amp;",
  "# heading\n\n- item\n1. first\r\n> quote www.example.com someone@example.com",
  '=HYPERLINK("x"),+1;-2;@SUM(A1)',
  "\u202eright to left \u001b[31m",
];

/** A result and a comparison with `text` in every field that a person or a server can fill. */
export function documentsWith(text: string): ResultDocument[] {
  const side = (scale: number): ResultDocument => {
    const cases = [1, 2].map((size) =>
      caseWith(
        { [text]: [size, size + 0.01], time_ms: [scale, scale * 1.01] },
        {
          name: text,
          params: { [text]: size },
          settings: { [text]: text + scale },
          tables: { [text]: [{ [text]: text }], ranks: [{ rank: 0, host: text, slow: true, time_ms: 1 }] },
        },
      ),
    );
    for (const { metrics } of cases) metrics[text].unit = text;
    const failing = caseWith(
      { failed: [1] },
      { name: text, failures: [{ cause: text, count: 1, messages: [text] }] },
    );
    return documentOf([...cases, failing], {
      tool: text,
      environment: { cpu: text },
      error: { code: text, message: text },
      warnings: [{ code: text, severity: "note", message: text, case: text }],
    });
  };
  const base = side(1);
  const next = side(2);
  const labels = { base: text, new: text };
  return [base, next, documentOf([], compareResults(base, next, { labels }))];
}
