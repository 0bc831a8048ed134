import { chromium } from "playwright-core";

/** The system's Chromium, which can look up no host but this one. */
export function launch() {
  const args = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  return chromium.launch({ executablePath: process.env.BARDO_TEST_CHROMIUM ?? "/usr/bin/chromium", args });
}
