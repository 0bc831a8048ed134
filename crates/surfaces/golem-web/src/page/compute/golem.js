// The owner's page of one Golem. It keeps nothing of its own, so a reload finds it as it stands.

import { button } from "../dom.js";
import { editing } from "../editor.js";
import { action, draw, follow } from "../viewer.js";
import { Failure, bearer, call, hasEnded, machine, pricing, sleep } from "./api.js";
import { extend } from "./extend.js";
import { endEarlierGrant, grant, showGrant } from "./grant.js";
import { hosting, isStarting, needsGrant } from "./hosting.js";
import { chooseModel } from "./model.js";
import { sellAll, transfer, veto } from "./money.js";

/** How a live Golem's grant stands on chain. @typedef {{can_revoke: boolean, share: string | null, announced: string | null, has_earlier_grant: boolean}} OnChain */
/** @typedef {import("./api.js").Detail} Detail */
/** @typedef {import("../viewer.js").Verb} Verb */

const COMMANDS = ["pause", "resume", "steer", "dissolve", "kill", "succeed"];
const LOOK_EVERY_MS = 1_500;
/** The chain is asked less often than the service's own records, unless a dialog has just been closed. */
const LOOKS_TO_A_CHAIN_READ = 3;
/** How long the page is held back for the chain's first answer. */
const FIRST_READ_MS = 3_000;

const UNREAD = { can_revoke: false, share: null, announced: null, has_earlier_grant: false };

/** @type {OnChain} */
let chain = UNREAD;
/** An edit that the grant does not allow yet. @type {string | undefined} */
let ungranted;

/** @param {Detail} golem @returns {[string, string] | null} */
function notice(golem) {
  if (needsGrant(golem)) return ["It has made its key, and waits for your grant. Your paid time has not begun. If no grant comes in time, usually an hour, you are refunded.", "warn"];
  if (isStarting(golem)) return ["Starting. You can leave this page; if it cannot start, you are refunded.", "accent"];
  if (golem.status === "ending") return [`Ending, because ${golem.reason}.`, "warn"];
  if (chain.announced) return [`Its key has announced ${chain.announced}. Veto cancels that.`, "warn"];
  if (chain.has_earlier_grant) return ["The grant before its last renewal is still in force. End it from your wallet.", "warn"];
  const left = chain.can_revoke ? " Revoke its grant to have its capital back." : "";
  if (!hasEnded(golem)) return null;
  if (!golem.expires_at) return [`It never started, because ${golem.reason}. What was paid is refunded.${left}`, "warn"];
  if (golem.custody !== "account" || chain === UNREAD) return null;
  if (!left) return [`It has ended, because ${golem.reason}, and its grant is revoked, so it has none of your money. The figures here are from before.`, "dim"];
  return chain.share ? [`It has ended, because ${golem.reason}, and has left ${chain.share} in your trading account.${left}`, "warn"] : null;
}

const offer = (/** @type {unknown} */ isOffered, /** @type {Parameters<typeof button>} */ ...made) => (isOffered ? [button(...made)] : []);

/** What the owner's wallet can do, with or without the Golem. @param {Detail} golem */
function walletActions(golem) {
  const { name } = golem;
  return [
    ...offer(chain.can_revoke && golem.status === "ready", "fund", () => transfer(name, "fund", chain.share), { title: "Give it more to trade with" }),
    ...offer(chain.can_revoke, "reclaim", () => transfer(name, "reclaim", chain.share), { title: "Take some of its capital back" }),
    ...offer(golem.has_grant, "exit", () => sellAll(name), { title: "Have your wallet sell all that it holds, as bardo exit does" }),
    ...offer(chain.can_revoke && golem.status !== "ready", "revoke its grant", () => showGrant(name), hasEnded(golem) ? { class: "main" } : {}),
  ];
}

const grantEndsFirst = (/** @type {Detail} */ golem) => !hasEnded(golem) && Date.parse(golem.grant_ends ?? "") < Date.parse(golem.expires_at ?? "");

/** These come and go by themselves, so they are last, where they move no other button from under a finger. @param {Detail} golem */
function urgentActions(golem) {
  const { name } = golem;
  return [
    ...offer(ungranted && golem.status === "ready", "renew for the edit", () => grant(name, "This grant also allows what your edit needs.", ungranted), { class: "main" }),
    ...offer(grantEndsFirst(golem), "renew its grant", () => grant(name), { class: "main" }),
    ...offer(chain.has_earlier_grant && !hasEnded(golem), "end the earlier grant", () => endEarlierGrant(name), { class: "main" }),
    ...offer(chain.announced, "veto", () => veto(name), { class: "main" }),
  ];
}

/** @param {string} name */
function editor(name) {
  const path = machine(name, "/strategy");
  const write = async (/** @type {string} */ was, /** @type {string} */ text) => {
    ungranted = undefined;
    try {
      return (await call("PUT", path, { was, text })).message;
    } catch (error) {
      if (!(error instanceof Failure && error.code === "needs_grant")) throw error;
      ungranted = text;
      throw new Error("nothing was saved, since its grant does not allow the liquidity or the loans of this strategy. Press Cancel, which keeps your draft, and then “Renew for the edit”", { cause: error });
    }
  };
  return editing({ read: async () => (await call("GET", path)).text, write });
}

/** @param {Detail} golem @param {Verb[]} verbs @param {import("./api.js").Pricing} prices */
function actions(golem, verbs, prices) {
  const { name } = golem;
  const heir = golem.snapshot_at ? [button("deploy its successor", () => location.assign(`/deploy?parent=${name}`), { title: "Buy a Golem that inherits what this one learned" })] : [];
  if (hasEnded(golem)) return [...walletActions(golem), ...heir];
  if (golem.status === "ending") return walletActions(golem);
  const command = (/** @type {Verb} */ verb) => action(verb, async (words) => (await call("POST", machine(name, "/commands"), { command: verb.name, words })).message);
  const warning = isStarting(golem) ? "It has not started, so all that was paid is refunded." : `${golem.ending ?? ""} The time that is left is not refunded.${golem.has_grant ? " Afterwards you can revoke its grant here." : ""}`;
  const destroy = action({ name: "destroy", meaning: "End it, and destroy its machine", prompt: null, warning }, () => call("DELETE", machine(name)).then(() => "It is ending."));
  if (isStarting(golem)) return [destroy];
  const more = golem.status === "dead" ? [] : [button("extend", () => extend(golem, prices), { title: "Pay for more hosting" })];
  return [...more, editor(name), ...verbs.filter((verb) => COMMANDS.includes(verb.name)).map(command), ...walletActions(golem), destroy];
}

/** @param {string} name */
export async function ownPage(name) {
  const prices = await pricing();
  /** @type {Detail} */
  let golem = await call("GET", machine(name));
  const readChain = async () => void (chain = golem.custody ? await call("GET", machine(name, "/grant/standing")).catch(() => chain) : chain);
  // Buttons that came a moment later would push the others aside.
  await Promise.race([readChain(), sleep(FIRST_READ_MS)]);
  const own = { name: "Hosting", draw: () => hosting(golem, prices) };
  follow({
    server: "the service",
    open: (signal) => fetch(machine(name, "/stream?topics=pages,art"), { headers: bearer(), signal }),
    actions: ({ verbs }) => [...actions(golem, verbs, prices), ...urgentActions(golem)],
    // Hermes runs on the owner's own machine.
    arrange: (tabs) => (golem.expires_at ? [...tabs.filter((tab) => tab.name !== "Hermes"), own] : [own]),
    notice: () => notice(golem),
  });
  if (location.search === "?model") {
    history.replaceState(null, "", location.pathname);
    chooseModel(golem, prices);
  }
  let hasActed = false;
  addEventListener("close", () => (hasActed = true), { capture: true });
  for (let looks = 1; ; looks++) {
    draw();
    await sleep(LOOK_EVERY_MS);
    if (document.hidden) continue;
    const before = golem;
    // The stream shows a lost connection.
    golem = await call("GET", machine(name)).catch(() => golem);
    if (looks % LOOKS_TO_A_CHAIN_READ === 0 || hasActed || golem.status !== before.status) {
      hasActed = false;
      await readChain();
    }
  }
}
