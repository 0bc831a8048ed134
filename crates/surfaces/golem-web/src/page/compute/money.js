// What an owner's wallet does with a live Golem's money, and needs no Golem for.

import { ask, attempt, tell } from "../dialog.js";
import { button, facts, make, section } from "../dom.js";
import { call, machine } from "./api.js";
import { planFor } from "./grant.js";
import { note } from "./parts.js";
import { carryOut } from "./plans.js";

const TRANSFERS = {
  fund: { title: "Give it more to trade with", done: "Done. It books the transfer at its next tick." },
  reclaim: { title: "Take some of its capital back", done: "Done. That is yours again." },
};

const describe = (/** @type {import("./plans.js").Plan} */ plan) => [facts(plan.facts)];

/** @param {string} name @param {"fund" | "reclaim"} action @param {string | null} share */
export function transfer(name, action, share) {
  const { title, done } = TRANSFERS[action];
  const question = { title, agree: "show what changes", prompt: "How much? Say 500 for USDC, or 0.2 ETH.", warning: `It has ${share ?? "nothing"}.` };
  ask(question, async (amount) => {
    if (await carryOut({ title, subject: `a transfer for ${name}`, agree: action, load: () => planFor(name, action, { amount }), describe })) return done;
  });
}

/** @param {string} name */
export function veto(name) {
  const title = "Cancel the purchase that it has announced";
  return attempt(title, async () => {
    const warning = "The Golem pauses when it sees that. If you did not expect this purchase, revoke its grant too.";
    const plan = await carryOut({ title, subject: `a veto of ${name}`, agree: "veto", load: () => planFor(name, "veto"), describe, warning });
    if (plan) return plan.to_send.length ? "Vetoed." : "No purchase has been announced.";
  });
}

/** What `bardo exit` does, from the owner's wallet. @param {string} name */
export function sellAll(name) {
  const title = "Sell all that the Golem holds";
  const describe = (/** @type {import("./plans.js").Plan} */ { steps, quote }) => [make("ol", {}, ...steps.map((/** @type {string} */ step) => make("li", {}, step))), facts(quote)];
  const warning = "It sells at the pools' price. A Golem that is running pauses when it sees that.";
  return attempt(title, async () => {
    for (;;) {
      const plan = await carryOut({ title, subject: `the sale of ${name}'s tokens`, agree: "sell", load: () => call("GET", machine(name, "/exit")), describe, warning });
      if (!plan) return;
      if (plan.to_send.length === 0) return plan.quote.length ? tell(title, "Nothing can be sold now.", facts(plan.quote)) : "It holds only cash.";
      if (plan.has_sequel) continue;
      const standing = await call("GET", machine(name, "/grant/standing")).catch(() => null);
      return standing?.can_revoke ? "Sold. Reclaim the cash, or revoke its grant, to take it out of the Golem's share." : "Sold.";
    }
  });
}

/** The owner's trading account, unless it is empty. @param {import("./plans.js").Plan} account @param {() => void} onChange */
export function tradingAccount({ address, free, kept }, onChange) {
  const title = "Withdraw from your trading account";
  const withdraw = async () => {
    const plan = await carryOut({ title, subject: "a withdrawal", agree: "withdraw", load: () => call("GET", "/v1/account"), describe: () => [] });
    onChange();
    if (plan) return plan.to_send.length ? "It is in your wallet." : "There is nothing to withdraw.";
  };
  const lines = [["Address", address], ["In no Golem's share", free ?? "nothing"], ["Your Golems' shares and gas", kept ?? "nothing"]];
  const way = free ? make("div", { class: "deeds" }, button("withdraw", () => attempt(title, withdraw), { class: "main" })) : note("To take a share back, reclaim it or revoke the grant on that Golem's page.");
  return free || kept ? [section("Your trading account", facts(lines), way)] : [];
}
