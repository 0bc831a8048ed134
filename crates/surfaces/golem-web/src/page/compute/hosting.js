// A hosted Golem's machine: how far it has started, its payments and its papers.

import { attempt, tell } from "../dialog.js";
import { button, facts, make, section } from "../dom.js";
import { call, hasEnded, machine } from "./api.js";
import { grant, showGrant } from "./grant.js";
import { standing } from "./lists.js";
import { chooseAlerts, chooseModel } from "./model.js";
import { link, payments } from "./parts.js";

/** @typedef {import("./api.js").Detail} Detail */

/** Each step, its words, and whether a Golem on paper takes it. @type {[string, string, boolean][]} */
const STEPS = [
  ["paying", "Settle the payment", true],
  ["validate_manifest", "Check the strategy", true],
  ["provision_vm", "Start its machine", true],
  ["create_wallet", "Make its key, on that machine", false],
  ["approve_permit2", "Get your grant", false],
  ["fund_wallet", "Give its key gas", false],
  ["deploy_golem", "Hand it the strategy", true],
  ["start_heartbeat", "Hear its first heartbeat", true],
];

export const isStarting = (/** @type {Detail} */ { status }) => ["paying", "provisioning"].includes(status);
export const needsGrant = (/** @type {Detail} */ golem) => isStarting(golem) && golem.key !== null && !golem.has_grant;

/** @param {Detail} golem */
function progress(golem) {
  // The service waits for a grant in whichever step first needs it.
  const current = golem.status === "paying" ? "paying" : needsGrant(golem) ? "approve_permit2" : golem.step;
  const now = STEPS.findIndex(([step]) => step === current);
  const item = (/** @type {string} */ words, /** @type {number} */ at) => make("li", at === now ? { "aria-current": "step" } : { class: now < 0 || at < now ? "done" : "dim" }, words);
  const items = STEPS.flatMap(([, words, isForAll], at) => (isForAll || golem.custody ? [item(words, at)] : []));
  return section("Starting", make("ol", { class: "steps" }, ...items), ...(needsGrant(golem) ? [button("Review the grant", () => grant(golem.name), { class: "main" })] : []));
}

/** @param {string} title @param {string} path @param {(answer: any) => string} text */
const paper = (title, path, text) => button(title, () => attempt(title, async () => tell(title, make("pre", { tabindex: "0" }, text(await call("GET", path))))));

/** @param {Detail} golem @param {import("./api.js").Pricing} prices */
export function hosting(golem, prices) {
  const { name, custody, key, has_grant, reason } = golem;
  const log = (/** @type {{time: string, text: string}[]} */ lines) => lines.map(({ time, text }) => `${time.slice(11, 19)}  ${text}`).join("\n") || "It has logged nothing yet.";
  const deeds = [
    paper("Log", machine(name, "/logs"), log),
    paper("Strategy", machine(name, "/strategy"), ({ text }) => text),
    ...(hasEnded(golem) || golem.status === "dead" ? [paper("Testament", machine(name, "/testament"), ({ text }) => text)] : []),
    ...(has_grant ? [button("See or revoke the grant", () => showGrant(name))] : []),
    ...(has_grant && !hasEnded(golem) ? [button("Renew the grant", () => grant(name))] : []),
    ...(prices.model_providers.length && !hasEnded(golem) ? [button("Its own model", () => chooseModel(golem, prices))] : []),
    ...(hasEnded(golem) ? [] : [button("Its alerts", () => chooseAlerts(golem))]),
  ];
  const own = [
    ["Trades", `${custody ? `live, with ${custody.replace("_", " ")} custody` : "on paper"}, and a tick of ${golem.tick}`],
    ["Archetype", golem.archetype],
    ["Model", golem.own_model ?? (golem.has_model ? "the operator's" : "none")],
    ["Alerts", golem.alerts ?? (custody && !hasEnded(golem) ? "none, so nobody would hear of a stuck exit" : "none")],
    ["Key", key ?? ""],
    ["Its end", golem.ending ?? ""],
    ["Why", reason ?? ""],
  ].filter(([, text]) => text);
  const about = section("Its machine", facts([...standing(golem), ...own, ["Public page", link("public", name)]]), make("div", { class: "deeds" }, ...deeds));
  return [make("div", { class: "row" }, ...(isStarting(golem) ? [progress(golem)] : []), about), section("Payments", payments(golem.payments))];
}
