import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { scratchFolder } from "./scratch.js";

/** The PEM files of a self-signed certificate for localhost, for one test. */
export function selfSignedFiles(): { tlsCert: string; tlsKey: string } {
  const cwd = scratchFolder();
  const key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem";
  const request = `req -x509 ${key} -subj /CN=localhost -addext subjectAltName=DNS:localhost -days 1 -out cert.pem`;
  execFileSync("openssl", request.split(" "), { cwd, stdio: "ignore" });
  return { tlsCert: join(cwd, "cert.pem"), tlsKey: join(cwd, "key.pem") };
}
