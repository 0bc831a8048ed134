// Chooses the page by its address.

import { attempt, causeOf } from "../dialog.js";
import { button, fill, make, verdict } from "../dom.js";
import { Failure, become, login, sleep } from "./api.js";
import { wizard } from "./deploy.js";
import { ownPage } from "./golem.js";
import { billing, directory, mine, publicPage, welcome } from "./lists.js";
import { resume, unanswered } from "./pay.js";
import { signIn } from "./wallet.js";

const RETRY_MS = 2_000;

function page() {
  const [, kind, name] = location.pathname.split("/");
  if (kind === "public") return publicPage(name);
  if (kind === "golems" && !name) return directory();
  if (!login()) return welcome();
  return ({ deploy: wizard, billing, golems: () => ownPage(name) }[kind] ?? mine)();
}

async function start() {
  const address = login()?.address;
  const who = address ? [make("span", { class: "dim", title: address }, `${address.slice(0, 6)}…${address.slice(-4)}`), button("Sign out", () => become(null))] : [button("Sign in", signIn)];
  fill("account", ...who);
  document.querySelector(`#site a[href="${CSS.escape(location.pathname)}"]`)?.setAttribute("aria-current", "page");
  for (const path of unanswered()) await attempt("Finishing your payment", () => resume(path));
  for (;;) {
    try {
      verdict("", "");
      return await page();
    } catch (error) {
      verdict(causeOf(error), "bad");
      if (!(error instanceof Failure && error.isUncertain)) return;
      await sleep(RETRY_MS);
    }
  }
}

start();
