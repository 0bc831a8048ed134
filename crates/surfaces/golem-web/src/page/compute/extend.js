// Paying for more of a Golem's hosting.

import { ask } from "../dialog.js";
import { login, machine } from "./api.js";
import { grant } from "./grant.js";
import { dollars, when } from "./parts.js";
import { describeExtension, pay } from "./pay.js";

const TITLE = "Pay for more hosting";

/** Its owner is also told what its end brings, and is asked to renew a grant that the new time outlasts. @param {import("./api.js").Public | import("./api.js").Detail} golem @param {import("./api.js").Pricing} prices */
export function extend(golem, { tiers, max_hours }) {
  const { name, tier, expires_at, extendable_hours } = golem;
  const isOwner = "ending" in golem;
  const hourly = tiers.find((one) => one.name === tier)?.micro_usdc_per_hour ?? 0;
  const isValid = (/** @type {string} */ hours) => /^\s*\d+\s*$/.test(hours) && Number(hours) >= 1 && Number(hours) <= max_hours;
  const outlastsGrant = (/** @type {string} */ hours) => extendable_hours !== null && Number(hours) > extendable_hours;
  const shortfall = `Its grant ends before that, and the Golem with it, ${isOwner ? "so you are asked next to renew it" : "unless its owner renews it. They are told. Time that is not used is not refunded"}.`;
  const hint = (/** @type {string} */ hours) => {
    if (!isValid(hours)) return `Give a whole number of hours from 1 to ${max_hours}.`;
    const ends = new Date(Date.parse(expires_at ?? "") + Number(hours) * 3_600_000).toISOString();
    const cost = `That costs ${dollars(Number(hours) * hourly)}, from ${login()?.address ?? "the account that your wallet is at"}. Your wallet signs for it, and needs no ether.`;
    return [cost, `Its hosting then ends at ${when(ends)}. ${isOwner ? (golem.ending ?? "") : ""}`, outlastsGrant(hours) && shortfall].filter(Boolean).join("\n\n");
  };
  ask({ title: TITLE, agree: "pay", prompt: "How many hours?", value: "24", hint }, async (hours) => {
    if (!isValid(hours)) throw new Error("nothing was paid");
    const answer = await pay(TITLE, machine(name, "/extend"), { hours: Number(hours) }, Number(hours) * hourly);
    if (!answer) return;
    const paid = describeExtension(answer);
    return isOwner && outlastsGrant(hours) ? grant(name, `${paid} Renew its grant, or the Golem ends before that.`) : paid;
  });
}
