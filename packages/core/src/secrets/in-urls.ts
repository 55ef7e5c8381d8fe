// Finds the login and the query's values in a URL.
import { unescape as percentDecode } from "node:querystring";
import { isCredentialName, isHarmlessParameter } from "./names.js";
import { type Span, shift, spanOf } from "./spans.js";
import { isPlaceholder } from "./values.js";

/** In running text, a URL ends at a space or at a quote. */
const URL_IN_TEXT = /:\/\/[^\s"'<>`\\]+/g;

/** As in user:password@host. A container image such as name:tag@sha256:… has the same shape. */
const LOGIN_WITHOUT_SCHEME = /^[^\s/:={[]*:(?!\/\/)\S.*@(?!sha\d+:)[\w[]/;
const QUERY_WITHOUT_SCHEME = /^[\w.[\]:-]+(\/[^\s?]*)?\?[\w-]+=/;

/** A log links to documentation too, so there only the parameters that are named like credentials count. */
export function findInUrlsOfText(text: string, typed: boolean): Span[] {
  if (!text.includes("://")) return [];
  return [...text.matchAll(URL_IN_TEXT)].flatMap((match) => {
    const start = match.index + "://".length;
    const address = match[0].slice("://".length).replace(/[),.;:]{1,3}$/, "");
    return shift(findInAddress(address, typed), start);
  });
}

/** For a whole argument or value, where a password may hold spaces and quotes, and the scheme may be missing. */
export function findInTypedUrl(text: string): Span[] {
  const scheme = /^\s*[a-z][a-z\d+.-]*:\/\//i.exec(text)?.[0];
  if (scheme) return shift(findInAddress(text.slice(scheme.length), true), scheme.length);
  const isAddress = LOGIN_WITHOUT_SCHEME.test(text) || QUERY_WITHOUT_SCHEME.test(text);
  return isAddress ? findInAddress(text, true) : [];
}

/** `address` is what follows the scheme. */
export function findInAddress(address: string, typed: boolean): Span[] {
  const loginEnd = endOfLogin(address);
  const hostStart = loginEnd + 1;
  const query = shift(findInQuery(address.slice(hostStart), typed), hostStart);
  if (loginEnd <= 0) return query;

  const login = address.slice(0, loginEnd);
  const colon = login.indexOf(":");
  const user = colon < 0 ? login : login.slice(0, colon);
  const password = colon < 0 ? "" : login.slice(colon + 1);
  // A server may quote the password alone, or the header that a client makes of the login.
  const basic = Buffer.from(`${percentDecode(user)}:${percentDecode(password)}`).toString("base64");
  const forms = [login, password, percentDecode(password), basic];
  const place = { start: 0, end: loginEnd };
  return [
    ...forms.map((value) => ({ ...place, value })),
    // Some services take the key as the user's name.
    { ...place, value: percentDecode(user), presumed: password !== "" },
    ...query,
  ];
}

/** The index of the @ that ends the login, or -1. */
function endOfLogin(address: string): number {
  const lastAt = address.lastIndexOf("@");
  if (lastAt < 0) return -1;
  // A password with a raw /, ? or # is no valid URL, and all up to the last @ may be part of it.
  if (!URL.canParse(`any://${address}`)) return lastAt;

  const url = new URL(`any://${address}`);
  const authority = /^[^/?#]*/.exec(address)?.[0] ?? "";
  // In user:123/abc@host the start of the password parses as a port, and in user:p@ss/word@host its middle
  // parses as a host. A path such as /@org/model is no login, nor is a mail address in a query.
  const hostFollows = /[^/]@[\w.-]+(:\d+)?([/?]|$)/.test(address.slice(lastAt - 1));
  const isInQuery = /\?[\w-]+=/.test(address.slice(0, lastAt));
  if (url.username || url.password) return hostFollows && !isInQuery ? lastAt : authority.lastIndexOf("@");
  return authority.includes(":") && hostFollows && !isInQuery ? lastAt : -1;
}

function findInQuery(address: string, typed: boolean): Span[] {
  const spans: Span[] = [];
  for (const match of address.matchAll(/[?&#]([^=&#?]{1,128})=([^&#]*)/g)) {
    const [whole, name, raw] = match;
    const isCredential = isCredentialName(name);
    const isSecret = isCredential || (typed && !isHarmlessParameter(name));
    if (!isSecret || isPlaceholder(raw)) continue;
    const end = match.index + whole.length;
    const span = spanOf(address, end - raw.length, end, !isCredential);
    const decoded = new URLSearchParams(`value=${raw}`).get("value") ?? raw;
    spans.push(span, { ...span, value: decoded });
  }
  return spans;
}
