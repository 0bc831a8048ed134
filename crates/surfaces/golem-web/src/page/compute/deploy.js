// The wizard. What has been chosen outlasts a reload, and nothing is paid until its last step.

import { agrees, attempt, causeOf, close, tell } from "../dialog.js";
import { button, facts, fill, make, part, section, verdict } from "../dom.js";
import { upgrade } from "../wallet.js";
import { call, machine, pricing } from "./api.js";
import { dollars, heading, labelled, millionths, note } from "./parts.js";
import { arrive, pay } from "./pay.js";
import { dropDraft, keepDraft, readDraft } from "./saved.js";
import { connect, onChain, signsDelegations } from "./wallet.js";

/** `copied` is the last template or file that was put into the editor. @typedef {{step: number, strategy: string, copied: string, tier: string, hours: string, tick: string, region: string, custody: string, capital: string, archetype: string, model: string, isCold: boolean}} Order */
/** @typedef {{title: string, facts: string[][], grant: string[][], next: string | null, ending: string, warnings: string[], obstacles: string[], needs_upgrade: boolean, can_start_cold: boolean, price: string}} Preview */

const STEPS = ["Strategy", "Hosting", "Custody", "Review"];
const MOST_BYTES = 128 << 10;
/** @type {Record<string, [string, string]>} */
const CUSTODY = {
  "": ["On paper", "Real prices and simulated fills. None of your money is at risk. Begin here."],
  account: ["Live, in your own trading account", "The way to trade, with any wallet or a Safe. Its capital moves into a small contract that is yours alone, which holds the Golem to its limits. You can always withdraw."],
  delegation: ["Live, by delegation", "Your tokens stay in your own account, which must become a smart account. Few wallets can give this grant."],
  local_key: ["Live, with a locked key", "As delegation, with the key encrypted on its machine. After a crash it needs the service to start again."],
  embedded: ["Live, with an embedded key", "As the trading account, with the key kept by the operator's Privy app. While the service is down it cannot even stop a loss."],
};

const parent = new URLSearchParams(location.search).get("parent");
/** @type {Order} */
let order;
/** @type {import("./api.js").Pricing} */
let prices;
let isPaying = false;
/** One move between steps is made at a time, so that a review is of the order that its button pays for. */
let moves = Promise.resolve();

const save = () => keepDraft(parent, order);
const purchase = () => ({ strategy: order.strategy, set: order.capital ? { capital: order.capital } : {}, tier: order.tier, hours: Number(order.hours), tick: order.tick.trim() || null, region: order.region || null, custody: order.custody || null, parent, archetype: order.archetype || null, model: order.model === "operator", cold_start: order.isCold });
/** @type {(changes?: object) => Promise<Preview>} */
const preview = (changes) => call("POST", "/v1/previews", { ...purchase(), ...changes });

/** @param {"tier" | "custody" | "model"} name @param {string} value @param {string} title @param {string} about @param {boolean} isBarred */
function choice(name, value, title, about, isBarred = false) {
  const radio = make("input", { type: "radio", name, value, ...(isBarred ? { disabled: "" } : order[name] === value && { checked: "" }) });
  return make("label", { class: "option" }, radio, make("span", {}, make("strong", {}, title), note(about)));
}

/** Reads text as editors save it. @param {ArrayBuffer} buffer */
function decode(buffer) {
  const marked = { "255,254": "utf-16le", "254,255": "utf-16be" }[new Uint8Array(buffer).slice(0, 2).join()];
  try {
    return new TextDecoder(marked ?? "utf-8", { fatal: true }).decode(buffer);
  } catch {
    return new TextDecoder("windows-1252").decode(buffer);
  }
}

async function strategyStep() {
  /** @type {{name: string, about: string, text: string, archetype: string | null}[]} */
  const templates = await call("GET", "/v1/templates");
  const editor = /** @type {HTMLTextAreaElement} */ (make("textarea", { name: "strategy", required: "", spellcheck: "false", placeholder: "Choose a template above, or paste a strategy here." }));
  /** Asks first if that would lose anything that was typed. @param {string} text @param {string} source @param {string | null} [archetype] */
  const take = async (text, source, archetype) => {
    if (editor.value.trim() && editor.value !== order.copied) {
      const isAgreed = await agrees({ title: `Replace what you have typed with ${source}?`, agree: "replace it", warning: "Cancel keeps your text." });
      close();
      if (!isAgreed) return false;
    }
    editor.value = text;
    order.strategy = order.copied = editor.value;
    order.archetype = archetype ?? "";
    save();
    return true;
  };
  const picker = /** @type {HTMLSelectElement} */ (make("select", {}, make("option", {}, "Choose…"), ...templates.map(({ name, about }) => make("option", {}, `${name}: ${about}`))));
  picker.onchange = async () => {
    const template = templates[picker.selectedIndex - 1];
    if (template && !(await take(template.text, "this template", template.archetype))) picker.selectedIndex = 0;
  };
  const upload = /** @type {HTMLInputElement} */ (make("input", { type: "file" }));
  upload.onchange = async () => {
    const file = upload.files?.[0];
    if (file && file.size > 2 * MOST_BYTES) verdict(`${file.name} is too large: a strategy may be 128 kB.`, "bad");
    else if (file && (await take(decode(await file.arrayBuffer()), file.name))) return;
    upload.value = "";
  };
  editor.value = order.strategy;
  return [section("What it follows", make("div", { class: "fields" }, labelled("Start from a template", picker), labelled("Or open your own", upload)), labelled("STRATEGY.md", editor))];
}

async function hostingStep() {
  const tiers = prices.tiers.map((tier) => choice("tier", tier.name, tier.name, `${dollars(tier.micro_usdc_per_hour)} an hour, with ${tier.cpus} CPU and ${tier.memory_mb} MB`));
  const region = (/** @type {string} */ value) => make("option", { value, ...(value === order.region && { selected: "" }) }, value || "Any with room");
  const fields = [
    labelled("Hours to pay for", make("input", { name: "hours", type: "number", min: "1", max: `${prices.max_hours}`, required: "", value: order.hours })),
    labelled("Tick: the bar that you backtested", make("input", { name: "tick", placeholder: "automatic", value: order.tick })),
    labelled("Region", make("select", { name: "region" }, ...["", ...prices.regions].map(region))),
  ];
  return [section("Its machine", make("div", { class: "options", role: "radiogroup", "aria-label": "Tier" }, ...tiers), make("div", { class: "fields" }, ...fields)), mind()];
}

function mind() {
  const archetypes = prices.archetypes.map(({ name }, at) => make("option", { value: at ? name : "", ...(name === order.archetype && { selected: "" }) }, name));
  const picker = /** @type {HTMLSelectElement} */ (make("select", { name: "archetype" }, ...archetypes));
  const about = note("");
  const explain = () => about.replaceChildren(`An archetype may add limits, which the review shows. This one tells its model: “${prices.archetypes[picker.selectedIndex].about}”`);
  picker.onchange = explain;
  explain();
  const models = [
    choice("model", "", "No model", "It follows its rules alone."),
    ...(prices.gateway_url ? [choice("model", "operator", "The operator's model", "Free within its tier's daily allowance, and billed by the operator beyond that.")] : []),
    ...(prices.model_providers.length ? [choice("model", "own", "Your own model", "You give its key right after paying, and your provider bills you.")] : []),
  ];
  const options = make("div", { class: "options", role: "radiogroup", "aria-label": "Model" }, ...models);
  return section("Its mind", labelled("Archetype", picker), about, options);
}

async function custodyStep() {
  const option = (/** @type {string} */ mode) => {
    const isBarred = ["delegation", "local_key"].includes(mode) && !signsDelegations();
    return choice("custody", mode, CUSTODY[mode][0], isBarred ? "MetaMask does not let a page ask for this grant. Use your trading account." : CUSTODY[mode][1], isBarred);
  };
  const options = (/** @type {string[]} */ modes) => make("div", { class: "options" }, ...modes.map(option));
  const others = prices.custody.filter((mode) => mode !== "account" && mode in CUSTODY);
  const rest = make("details", others.includes(order.custody) ? { open: "" } : {}, make("summary", {}, "Other ways to trade live"), options(others));
  const all = make("div", { role: "radiogroup", "aria-label": "Custody" }, options(["", "account"]), rest);
  const capital = make("input", { name: "capital", type: "number", min: "1", step: "any", placeholder: "as in its strategy", value: order.capital });
  return [section("Whose money", all, make("div", { class: "fields" }, labelled("Its capital, in USDC", capital)), note("The operator can reach a hosted key, and serves this page. The contracts are not audited."))];
}

/** Nothing else can be pressed meanwhile, since the wallet's prompt stays open after the dialog is closed. @param {Preview} seen @param {object} wanted The order that was reviewed. */
async function buy({ price, needs_upgrade }, wanted) {
  const title = `Pay ${dollars(millionths(price))}`;
  const freeze = (/** @type {boolean} */ isFrozen) => part("page").querySelectorAll("button, input").forEach((one) => one.toggleAttribute("disabled", (isPaying = isFrozen)));
  let isBought = false;
  freeze(true);
  await attempt(title, async () => {
    // These come first, so that nothing is paid for a Golem that could not be granted to.
    const [obstacle] = (await preview(wanted)).obstacles;
    if (obstacle) throw new Error(obstacle);
    if (needs_upgrade && (await preview(wanted)).needs_upgrade) {
      tell(title, "First, let your wallet make this a smart account.");
      await upgrade(await connect());
      await onChain("make it a smart account", async () => !(await preview(wanted)).needs_upgrade);
    }
    const bought = await pay(title, "/v1/machines", wanted, millionths(price));
    if (!bought) return;
    isBought = true;
    dropDraft(parent);
    arrive(bought.name, order);
  });
  freeze(isBought);
}

async function reviewStep() {
  const wanted = purchase();
  const seen = await preview(wanted);
  const remarks = (/** @type {string[]} */ all, /** @type {string} */ tone) => all.map((text) => make("p", { class: tone }, causeOf(text)));
  const hosting = [...(parent ? [["Heir of", parent]] : []), ["Custody", CUSTODY[order.custody][0]], ["Machine", `${order.tier}, for ${order.hours} h from its first heartbeat`], ["Then", causeOf(seen.ending)], ["Price", dollars(millionths(seen.price))]];
  if (seen.next) hosting.push(["After paying", causeOf(seen.next)]);
  const lacksCapital = order.custody && seen.obstacles.some((text) => /^this needs .*USDC/.test(text));
  const remedy = lacksCapital ? [note("Back lets you give it less capital.")] : [];
  const payment = button(`Pay ${dollars(millionths(seen.price))}`, () => buy(seen, wanted), { class: "main", ...(seen.obstacles.length > 0 && { disabled: "" }) });
  const again = seen.obstacles.length ? [button("Check again", () => goTo(3, false))] : [];
  const box = make("input", { type: "checkbox", ...(order.isCold && { checked: "" }) });
  box.onchange = () => ((order.isCold = !order.isCold), payment.toggleAttribute("disabled", true), goTo(3, false));
  const cold = seen.can_start_cold ? [make("label", { class: "option" }, box, "Start anyway, and wait for its windows to fill")] : [];
  return [
    make("div", { class: "row" }, section(seen.title, facts(seen.facts)), ...(seen.grant.length ? [section("The grant that you give once it has its key", facts(seen.grant))] : [])),
    section("The order", facts(hosting), ...remarks(seen.warnings, "warn"), ...remarks(seen.obstacles, "bad"), ...remedy, ...cold, make("div", { class: "deeds" }, payment, ...again)),
  ];
}

/** Checks a step as it is left, so that a mistake is shown beside its field. @param {number} step */
async function check(step) {
  if (step === 1) await preview({ custody: null, set: {} });
  if (step > 0) return;
  // A strategy that does not fit the usual tick may fit the one that is chosen next.
  await preview({ custody: null, set: {}, hours: 1, tick: null }).catch((error) => /\btick\b/.test(error.message) || Promise.reject(error));
}

/** @param {number} step @param {boolean} isNew */
async function show(step, isNew) {
  if (step > order.step) await check(order.step);
  const body = await [strategyStep, hostingStep, custodyStep, reviewStep][step]();
  const buttons = [...(step > 0 ? [button("Back", () => goTo(step - 1))] : []), ...(step < 3 ? [make("button", { class: "main" }, "Next")] : [])];
  const form = make("form", { tabindex: "-1" }, ...body, make("div", { class: "choices" }, ...buttons));
  form.oninput = () => (Object.assign(order, Object.fromEntries(new FormData(/** @type {HTMLFormElement} */ (form)))), save());
  form.onsubmit = (event) => (event.preventDefault(), step < 3 && goTo(step + 1));
  // Consent to a cold start is for the order that was reviewed.
  order.isCold &&= step === 3;
  history[isNew ? "pushState" : "replaceState"]({ step }, "");
  order.step = step;
  save();
  verdict("", "");
  fill("tabs", make("ol", { class: "trail" }, ...STEPS.map((name, at) => make("li", at === step ? { "aria-current": "step" } : {}, name))));
  part("page").replaceChildren(form);
}

/** Nothing can be changed while the service is asked. @param {number} step @param {boolean} isNew Whether it is a move that the browser's Back should undo. */
function goTo(step, isNew = true) {
  return (moves = moves.then(async () => {
    if (isPaying) return;
    part("page").inert = true;
    await show(step, isNew).catch(async (error) => {
      if (step > 0 && !part("page").hasChildNodes()) await show(0, false).catch(() => {});
      verdict(causeOf(error), "bad");
    });
    part("page").inert = false;
    part("page").querySelector("form")?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }));
}

/** An heir begins as its parent was bought. @param {string} name */
async function inherited(name) {
  const [{ tier, tick, custody, archetype, has_model, own_model }, { text }] = await Promise.all([call("GET", machine(name)), call("GET", machine(name, "/strategy"))]);
  const model = own_model ? "own" : has_model && prices.gateway_url ? "operator" : "";
  const isKnown = prices.archetypes.some(({ name }) => name === archetype);
  return { strategy: text, tier, tick, model, archetype: isKnown ? archetype : "", custody: prices.custody.includes(custody) ? custody : "" };
}

export async function wizard() {
  if (parent) heading("Deploy a successor", `It inherits what ${parent} had learned, and has its own strategy and capital. Nothing is paid until the last step.`);
  else heading("Deploy a Golem", "Nothing is paid until the last step.");
  prices = await pricing();
  const draft = readDraft(parent) ?? (parent ? await inherited(parent) : {});
  order = { step: 0, strategy: "", copied: "", tier: "small", hours: "24", tick: "", region: "", custody: "", capital: "", archetype: "", model: "", isCold: false, ...draft };
  addEventListener("popstate", ({ state }) => goTo(state?.step ?? 0, false));
  await goTo(order.step, false);
}
