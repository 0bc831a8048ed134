// The owner's page of one Golem. It keeps nothing of its own, so a reload finds it as it stands.

import { button } from "../dom.js";
import { editing } from "../editor.js";
import { action, draw, follow } from "../viewer.js";
import { bearer, call, hasEnded, machine, pricing, sleep } from "./api.js";
import { extend } from "./extend.js";
import { sellAll, showGrant } from "./grant.js";
import { hosting, isStarting, needsGrant } from "./hosting.js";

/** @typedef {import("./api.js").Detail} Detail */
/** @typedef {import("../viewer.js").Verb} Verb */

const COMMANDS = ["pause", "resume", "steer", "dissolve", "kill", "succeed"];
const LOOK_EVERY_MS = 1_500;

const hasGrantLeft = (/** @type {Detail} */ { grant_ends }) => grant_ends !== null && Date.parse(grant_ends) > Date.now();

/** @param {Detail} golem @returns {[string, string] | null} */
function notice(golem) {
  if (needsGrant(golem)) return ["It has made its key, and waits for your grant. Your paid time has not begun.", "warn"];
  if (isStarting(golem)) return ["Starting. You can leave this page; if it cannot start, you are refunded.", "accent"];
  if (golem.status === "ending") return [`Ending, because ${golem.reason}.`, "warn"];
  return hasEnded(golem) && !golem.expires_at ? [`It never started, because ${golem.reason}. What was paid is refunded.`, "warn"] : null;
}

/** @param {Detail} golem @param {Verb[]} verbs @param {import("./api.js").Pricing} prices */
function actions(golem, verbs, prices) {
  const canExit = golem.has_grant && golem.custody !== "embedded" && !isStarting(golem);
  const exit = canExit ? [button("exit", () => sellAll(golem.name), { title: "Sell everything from your own wallet, as bardo exit does" })] : [];
  const heir = golem.snapshot_at ? [button("deploy its successor", () => location.assign(`/deploy?parent=${golem.name}`), { title: "Buy a Golem that inherits what this one learned" })] : [];
  if (hasEnded(golem) && hasGrantLeft(golem)) return [...exit, button("revoke its grant", () => showGrant(golem.name), { class: "main" }), ...heir];
  if (hasEnded(golem)) return [...exit, ...heir];
  if (golem.status === "ending") return exit;
  const [{ name }, strategy] = [golem, machine(golem.name, "/strategy")];
  const read = async () => (await call("GET", strategy)).text;
  const write = async (/** @type {string} */ was, /** @type {string} */ text) => (await call("PUT", strategy, { was, text })).message;
  const command = (/** @type {Verb} */ verb) => action(verb, async (words) => (await call("POST", machine(name, "/commands"), { command: verb.name, words })).message);
  const warning = isStarting(golem) ? "It has not started, so all that was paid is refunded." : `${golem.ending ?? ""} The time that is left is not refunded.${golem.has_grant ? " Afterwards you can revoke its grant here." : ""}`;
  const destroy = action({ name: "destroy", meaning: "End it, and destroy its machine", prompt: null, warning }, () => call("DELETE", machine(name)).then(() => "It is ending."));
  if (isStarting(golem)) return [destroy];
  const more = button("extend", () => extend(golem, prices), { title: "Pay for more hosting" });
  return [...(golem.status === "dead" ? [] : [more]), editing({ read, write }), ...verbs.filter((verb) => COMMANDS.includes(verb.name)).map(command), ...exit, destroy];
}

/** @param {string} name */
export async function ownPage(name) {
  const prices = await pricing();
  /** @type {Detail} */
  let golem = await call("GET", machine(name));
  const own = { name: "Hosting", draw: () => hosting(golem) };
  follow({
    server: "the service",
    open: (signal) => fetch(machine(name, "/stream?topics=pages,art"), { headers: bearer(), signal }),
    actions: ({ verbs }) => actions(golem, verbs, prices),
    // Hermes runs on the owner's own machine.
    arrange: (tabs) => (golem.expires_at ? [...tabs.filter((tab) => tab.name !== "Hermes"), own] : [own]),
    notice: () => notice(golem),
  });
  for (;;) {
    await sleep(LOOK_EVERY_MS);
    // The stream shows a lost connection.
    if (!document.hidden) golem = await call("GET", machine(name)).catch(() => golem);
    draw();
  }
}
