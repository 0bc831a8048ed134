// Giving, renewing and revoking a live Golem's grant.

import { ask, attempt, causeOf, isAsking, tell } from "../dialog.js";
import { facts, make } from "../dom.js";
import { Failure, call, machine, sleep } from "./api.js";
import { carryOut } from "./plans.js";

const TITLE = "Let it trade for you";
/** A grant that ends with the machine that has its key. */
const WITH_HOSTING = "as long as its hosting";
const UPTAKE_SECONDS = 90;

/** @param {string} name @param {string} action @param {object} [more] @returns {Promise<import("./plans.js").Plan>} */
export const planFor = (name, action, more) => call("POST", machine(name, "/plans"), { action, ...more });

/** Ends the grant before a renewal, once the Golem uses the new one, and records a new share. @param {string} name @param {boolean} isAgreed */
async function finish(name, isAgreed) {
  const load = async () => {
    for (let waited = 0; ; waited++) {
      try {
        return await planFor(name, "finish_grant");
      } catch (error) {
        if (!(error instanceof Failure && error.code === "not_yet" && waited < UPTAKE_SECONDS && isAsking())) throw error;
      }
      tell(TITLE, "Waiting for the Golem to take its new grant up. Your wallet is then asked to end the earlier one.");
      await sleep(1_000);
    }
  };
  const describe = () => [make("p", {}, "The Golem has its new grant. An earlier one works beside it until it is ended.")];
  return carryOut({ title: TITLE, subject: `the last step of ${name}'s grant`, agree: "finish", load, describe, isAgreed });
}

/** @param {string} name */
export const endEarlierGrant = (name) => attempt(TITLE, async () => ((await finish(name, false)) ? "Only its latest grant is in force." : undefined));

/** @param {string} name @param {import("./plans.js").Plan} offer */
async function handOver(name, { draft, signature }) {
  try {
    await call("PUT", machine(name, "/grant"), { grant: draft, signature });
  } catch (error) {
    const sequel = signature ? "If its page shows no new grant, give it again." : "Your grant is on chain, where the service finds it by itself. Do not give another: its page shows what is left to do.";
    throw new Error(`${causeOf(error)} ${sequel}`, { cause: error });
  }
}

/** Gives a first grant, or renews one. @param {string} name @param {string} [why] @param {string} [strategy] One that it must allow too. */
export function grant(name, why, strategy) {
  const prompt = `For how long? Leave “${WITH_HOSTING}”, or say 12h or 30d, up to 365d.`;
  const question = { title: TITLE, agree: "show the terms", matter: why ? [make("p", {}, why)] : [], prompt, value: WITH_HOSTING, warning: "You can renew or revoke it at any time." };
  ask(question, async (length) => {
    const load = () => call("POST", machine(name, "/grant/offer"), { length: length.trim() === WITH_HOSTING ? null : length.trim(), strategy });
    const offer = await carryOut({ title: TITLE, subject: `${name}'s grant`, agree: "grant", load, describe: ({ terms }) => [facts(terms)] });
    if (!offer) return;
    // The grant has been given, so a failure from here on must not offer another.
    await attempt(TITLE, async () => {
      await handOver(name, offer);
      if (await finish(name, true)) return `Granted.${strategy ? " Now save your edit again." : ""}`;
    });
  });
}

/** @param {string} name */
export function showGrant(name) {
  const title = "Its grant";
  return attempt(title, async () => {
    const warning = "Once it is revoked the Golem can send nothing, not even a stop.";
    const plan = await carryOut({ title, subject: `revoking ${name}`, agree: "revoke", load: () => planFor(name, "revoke"), describe: (plan) => [facts(plan.facts)], warning });
    if (plan) return plan.to_send.length ? "Revoked." : "It has been revoked or used up, and allows nothing more.";
  });
}
