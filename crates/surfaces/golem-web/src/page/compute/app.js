// Chooses the page by its address, and shows who is signed in.

import { attempt, causeOf, tell } from "../dialog.js";
import { button, buttonsFor, fill, make, verdict } from "../dom.js";
import { Failure, bearer, call, login, sleep } from "./api.js";
import { wizard } from "./deploy.js";
import { ownPage } from "./golem.js";
import { billing, directory, mine, missing, publicPage, welcome } from "./lists.js";
import { when } from "./parts.js";
import { resume } from "./pay.js";
import { cancel, fateOf, forget, isTaken, savedPayments } from "./saved.js";
import { signIn } from "./wallet.js";

const RETRY_MS = 2_000;

/** Tells the other tabs which account has signed out. */
const tabs = new BroadcastChannel("sign out");

function page() {
  const [, kind, name] = /^\/(golems|public)\/([^/]+)$/.exec(location.pathname) ?? [];
  if (kind === "public") return publicPage(name);
  if (location.pathname === "/golems") return directory();
  const own = name ? () => ownPage(name) : { "/": mine, "/deploy": wizard, "/billing": billing }[location.pathname];
  if (!own) return missing("There is no page at this address.");
  return login() ? own() : welcome();
}

/** Leaves nothing of the account in this tab, and asks until the service has ended its token. */
async function signOut() {
  const [headers, { expires_at = "" }] = [bearer(), login() ?? {}];
  const withdraw = async (/** @type {import("./saved.js").Saved} */ saved) => isTaken(await fateOf(saved)) || forget(saved);
  const withdrawAll = async () => Promise.all(savedPayments().map(cancel).map(withdraw));
  // A cancelled payment that this does not settle is taken up by the next page.
  const withdrawals = withdrawAll().catch(() => {});
  sessionStorage.clear();
  document.body.classList.add("signed-out");
  while (await call("DELETE", "/v1/auth/login", undefined, headers).then(() => false, ({ isUncertain }) => isUncertain)) {
    tell("Sign out", `This browser has forgotten you, and is still trying to tell the service. If you close this tab first, a copy of your token would work until ${when(expires_at)}.`);
    await sleep(RETRY_MS);
  }
  await withdrawals;
  location.replace("/");
}

function showAccount() {
  const address = login()?.address;
  if (!address) return fill("account", button("Sign in", signIn));
  const leave = () => (tabs.postMessage(address), attempt("Sign out", signOut));
  tabs.onmessage = ({ data }) => data === address && signOut();
  fill("account", make("span", { class: "dim", title: address }, `${address.slice(0, 6)}…${address.slice(-4)}`), button("Sign out", leave));
}

async function start() {
  // The commands need the folder that `bardo deploy` leaves, which a Golem that was bought here has none of.
  const buttons = { exit: "Exit", veto: "Veto", fund: "Fund", reclaim: "Reclaim", extend: "Extend", grant: "Renew its grant", revoke: "Revoke its grant" };
  for (const [verb, name] of Object.entries(buttons)) buttonsFor.set(verb, name);
  // A page that the browser has kept whole would offer an order that has since been paid for.
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
  showAccount();
  document.querySelector(`#site a[href="${CSS.escape(location.pathname)}"]`)?.setAttribute("aria-current", "page");
  resume();
  for (;;) {
    try {
      verdict("", "");
      return await page();
    } catch (error) {
      if (error instanceof Failure && error.status === 404) return missing(causeOf(error));
      verdict(causeOf(error), "bad");
      if (!(error instanceof Failure && error.isUncertain)) return;
      await sleep(RETRY_MS);
    }
  }
}

start();
