// The page through which a command reaches its owner's wallet. The command holds all state, and reads the chain itself.

import { button, facts, fill, make, part, section, verdict, withCommands } from "../dom.js";
import { WalletError, connect, networkName, upgrade, wallets } from "../wallet.js";

/** @typedef {{id: number, kind: "connect" | "agree" | "sign" | "send", what: string, stage: "ready" | "asked" | "answered", notice: string | null}} Step */
/** @typedef {{title: string, facts: string[][]}} Section */
/**
 * @typedef {object} State
 * @property {number} revision
 * @property {string} command
 * @property {number | null} chain_id
 * @property {string | null} account
 * @property {boolean} is_contract
 * @property {[number, string] | null} local_block
 * @property {Section[]} terms
 * @property {string[]} warnings
 * @property {{what: string, hash: string | null}[]} done
 * @property {Step | null} step
 * @property {boolean} is_cancelled
 * @property {{error: string | null} | null} ending
 */

/** @type {State | null} */
let state = null;
/** Why the command cannot be reached. */
let lost = "";
/** What went wrong with the last press of a button. */
let failure = "";
/** The step that this tab has taken to the wallet, which has not answered. */
let busyWith = 0;
/** Once the owner has agreed here, each further step goes to the wallet by itself, until one fails. */
let carriesOn = false;

/** @param {string} method @param {string} path @param {object} [body] */
async function call(method, path, body) {
  const headers = { authorization: `Bearer ${location.hash.slice(1)}`, "content-type": "application/json" };
  const response = await fetch(path, { method, headers, ...(body && { body: JSON.stringify(body) }) });
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.message), { status: response.status });
  return answer;
}

const withShortAddresses = (/** @type {string} */ words) => words.replaceAll(/(0x\w{4})\w{32}(\w{4})/g, "$1…$2");

/** Whether it lists what will be done, in order. @param {Section} terms */
const isSteps = ({ facts: pairs }) => pairs.length > 0 && pairs.every(([label]) => /^\d+\.$/.test(label));

/** The wallet that the owner picked, or the only one. */
function chosen() {
  const all = wallets();
  return all.length === 1 ? all[0] : all.find(({ id }) => id === sessionStorage.getItem("wallet"));
}

/** @param {State} shown @param {Step} step */
async function perform({ chain_id: chainId, account, local_block: block, is_contract: isContract }, { id, kind }) {
  const post = (/** @type {string} */ verb, /** @type {object | undefined} */ body = undefined) => call("POST", `/v1/steps/${id}/${verb}`, body);
  const found = chosen();
  // What only the Golem's key sends needs consent, and no wallet.
  if (!found || !chainId) return post("answer", {});
  const wallet = await connect(found.provider, { chainId, account });
  if (kind === "connect" || kind === "agree") return post("answer", { result: wallet.address });
  if (block && (await wallet.ask("eth_getBlockByNumber", `0x${block[0].toString(16)}`, false))?.hash !== block[1]) {
    throw new WalletError(`this is for a local chain, and your wallet is on the public ${networkName(chainId)}. Give that network the URL in chain.rpc, and try again`, true);
  }
  const request = await post("claim");
  // A wallet can answer before the next poll does, and the step must not look open meanwhile.
  if (state?.step?.id === id) state.step.stage = "asked";
  const asking = request ? wallet.ask(request.method, ...request.params) : upgrade(wallet);
  const result = await asking.catch(async (error) => {
    // A wallet that has no hash to give for a Safe's queued transaction may answer that its user declined.
    if (error.isDeclined && isContract && kind === "send") throw new WalletError("your wallet says that you declined, but some say so of a transaction that they have queued. This page goes on watching the chain", false);
    if (error.nothingSent) await post("release");
    throw error;
  });
  return post("answer", { result });
}

/** @param {Step} step */
async function take(step) {
  if (!state || busyWith === step.id) return;
  [busyWith, failure, carriesOn] = [step.id, "", true];
  draw();
  try {
    await perform(state, step);
  } catch (/** @type {any} */ error) {
    // The chain can show a transaction before the wallet answers, and the command has then moved on.
    if (error instanceof WalletError && state.step?.id === step.id) [failure, carriesOn] = [`${error.message}.`, false];
  }
  if (busyWith === step.id) busyWith = 0;
  draw();
}

/** @param {Section} terms */
function drawTerms(terms) {
  // What can be lost must be in view when the button is.
  const isRisk = (/** @type {string[]} */ [label]) => label === "Most lost" || label === "To a thief";
  const { title } = terms;
  const pairs = [...terms.facts.filter(isRisk), ...terms.facts.filter((pair) => !isRisk(pair))];
  if (pairs.length === 0) return make("section", {}, make("p", {}, ...withCommands(title)));
  const text = (/** @type {string} */ words) => make("span", {}, ...withCommands(words));
  return section(title, isSteps(terms) ? make("ol", {}, ...pairs.map(([, words]) => make("li", {}, text(words)))) : facts(pairs.map(([label, words]) => [label, text(words)])));
}

/** @param {State} state */
function drawProgress({ done, step }) {
  const items = done.map(({ what, hash }) => make("li", {}, what, make("small", {}, make("span", { class: "good" }, hash ? "✓ Mined " : "✓ Signed"), hash ?? "")));
  if (step?.kind === "sign" || step?.kind === "send") {
    const stage = { ready: "Next", asked: "In your wallet", answered: "Waiting for the chain" }[step.stage];
    items.push(make("li", { "aria-current": "step" }, step.what, make("small", {}, stage)));
  }
  return items.length ? [section("Progress", make("ol", {}, ...items))] : [];
}

/** The line that says what is happening, and its tone. @returns {[string, string]} */
function status() {
  if (state?.ending) return state.ending.error ? [`${state.ending.error}. The command has ended: to try again, run it again in the terminal.`, "bad"] : ["Done. You can close this page: the terminal has the result.", "good"];
  if (lost) return [lost, "bad"];
  if (!state?.step || state.is_cancelled) return ["Working…", "dim"];
  const { kind, stage, notice, id } = state.step;
  // The list of steps has each address whole.
  const what = withShortAddresses(state.step.what);
  if (failure) return [failure, "bad"];
  if (notice) return [`${notice}.`, "warn"];
  if (wallets().length === 0) return ["This browser has no wallet. Open this page's link in one that has, such as MetaMask, Rabby or Coinbase Wallet.", "warn"];
  if (!chosen()) return ["Which wallet is it?", "accent"];
  const patience = state.is_contract ? " If your account needs other signers, they can take their time: leave the command running." : "";
  if (stage === "answered" && kind === "send") return [`Waiting for the chain to show it.${patience}`, "accent"];
  if (stage === "asked" || busyWith === id) return [kind === "sign" || kind === "send" ? `Confirm in your wallet: ${what}.${patience}` : "Answer your wallet.", "accent"];
  const prompts = { connect: "Connect the account that is to be the owner. That signs nothing.", agree: "Read the terms. Nothing happens until you go ahead.", sign: `Next: ${what}.`, send: `Next: ${what}.` };
  return [prompts[kind], "accent"];
}

/** @param {Step} step */
function drawActions(step) {
  const { id, kind, stage } = step;
  const all = wallets();
  /** @param {string} wallet */
  const pick = (wallet) => {
    sessionStorage.setItem("wallet", wallet);
    failure = "";
    draw();
  };
  const buttons = [button("Cancel", () => call("POST", "/v1/cancel"))];
  const isOpen = stage === "ready" || (stage === "asked" && kind === "sign");
  if (isOpen && all.length > 1 && !chosen()) {
    buttons.push(...all.map((wallet) => button(wallet.name, () => pick(wallet.id), { class: "main" })));
  } else if (isOpen && (chosen() || kind === "agree")) {
    if (all.length > 1 && busyWith !== id) buttons.push(button("Use another wallet", () => pick("")));
    const name = { connect: step.notice ? "Try again" : "Connect wallet", agree: "Go ahead", sign: "Sign", send: "Send" }[kind];
    buttons.push(button(name, () => take(step), { class: "main", ...(busyWith === id && { disabled: "" }) }));
  }
  const actions = [make("div", { class: "choices" }, ...buttons)];
  if (kind === "send" && stage !== "ready") {
    const retry = () => {
      [failure, busyWith, carriesOn] = ["", 0, false];
      return call("POST", `/v1/steps/${id}/retry`);
    };
    const caution = "Look in your wallet first. If the transaction is still there, or in a Safe's queue, asking again could send it twice.";
    actions.push(make("details", document.querySelector("details")?.open ? { open: "" } : {}, make("summary", {}, "Nothing is happening?"), make("p", {}, caution), make("div", { class: "choices" }, button("My wallet no longer has it", retry))));
  }
  return actions;
}

function draw() {
  verdict(...status());
  fill("action", ...(state?.step && !lost && !state.is_cancelled ? drawActions(state.step) : []));
  if (!state) return;
  document.title = part("title").textContent = state.command;
  part("about").textContent = [state.chain_id && networkName(state.chain_id), state.account && withShortAddresses(state.account)].filter(Boolean).join(" · ");
  const warnings = state.warnings.map((words) => make("p", { class: "warn" }, ...withCommands(words)));
  // What leaves the wallet comes first, since long terms would push it out of view.
  const ordered = [...state.terms.filter(isSteps), ...state.terms.filter((terms) => !isSteps(terms))];
  const [terms, progress] = [ordered.map(drawTerms), drawProgress(state)];
  fill("page", ...(warnings.length ? [make("section", {}, ...warnings)] : []), ...(state.step?.kind === "agree" ? [...terms, ...progress] : [...progress, ...terms]));
}

async function follow() {
  while (!state?.ending) {
    try {
      const earlier = state?.step?.id;
      state = /** @type {State} */ (await call("GET", `/v1/state${state && !lost ? `?after=${state.revision}` : ""}`));
      lost = "";
      const { step } = state;
      if (step?.id !== earlier) failure = "";
      draw();
      if (!step || step.id === earlier) continue;
      scrollTo(0, 0);
      if (carriesOn && chosen() && step.stage === "ready" && !step.notice && (step.kind === "sign" || step.kind === "send")) take(step);
    } catch (/** @type {any} */ error) {
      lost = error.status === 401 ? `${error.message}.` : "The command has ended, or cannot be reached. Look at its terminal.";
      draw();
      if (error.status === 401) return;
      await new Promise((resolve) => setTimeout(resolve, 1_000));
    }
  }
}

addEventListener("eip6963:announceProvider", draw);
addEventListener("ethereum#initialized", draw);
// A later command on the same port differs only in its token, which alone loads no page.
addEventListener("hashchange", () => location.reload());
follow();
