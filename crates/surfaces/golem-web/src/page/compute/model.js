// Gives a Golem its owner's own model, and their receivers of alerts. Both hold secrets, which are kept only in their
// fields, and so never in this browser's storage.

import { ask } from "../dialog.js";
import { button, make } from "../dom.js";
import { call, machine } from "./api.js";
import { labelled } from "./parts.js";

/** Each form's fields outlast its dialog, so that Esc loses nothing that was typed. @type {Map<string, Element>} */
const forms = new Map();

const input = (/** @type {string} */ words, /** @type {string} */ name, more = {}) => labelled(words, make("input", { name, autocomplete: "off", ...more }));

/** @param {{title: string, path: string, present: string | null, warning: string}} setting @param {Element[]} fields */
function change({ title, path, present, warning }, fields) {
  const form = forms.get(path) ?? make("div", { class: "fields" }, ...fields);
  forms.set(path, form);
  const remove = () => ask({ title, agree: "remove it", warning: `This removes ${present}.` }, async () => (await call("DELETE", path)).message);
  ask({ title, agree: "save", matter: [...(present ? [make("p", {}, `It has ${present}. `, button("remove", remove))] : []), form], warning }, async () => {
    const given = Array.from(/** @type {NodeListOf<HTMLInputElement>} */ (form.querySelectorAll("input, select"))).filter(({ value }) => value.trim());
    const { message } = await call("PUT", path, Object.fromEntries(given.map(({ name, type, value }) => [name, type === "number" ? Number(value) : value.trim()])));
    forms.delete(path);
    return message;
  });
}

/** @param {import("./api.js").Detail} golem @param {import("./api.js").Pricing} prices */
export function chooseModel({ name, own_model }, { model_providers }) {
  const warning = "Your provider bills you. The operator can read this key, so make one with a spending limit.";
  const price = { inputmode: "decimal" };
  change({ title: "Its own model", path: machine(name, "/model"), present: own_model, warning }, [
    labelled("Provider", make("select", { name: "provider" }, ...model_providers.map((provider) => make("option", {}, provider.name)))),
    input("Model", "model", { required: "" }),
    input("API key", "api_key", { type: "password" }),
    input("Most dollars a day", "daily_cap", { ...price, value: "1" }),
    input("Dollars a million tokens in", "input_price", price),
    input("Dollars a million tokens out", "output_price", price),
  ]);
}

/** @param {import("./api.js").Detail} golem */
export function chooseAlerts({ name, alerts }) {
  const warning = "Give a webhook, a Telegram chat, or both. They replace those that it has. The operator can read them.";
  change({ title: "Where it sends its alerts", path: machine(name, "/alerts"), present: alerts, warning }, [
    input("Webhook's URL", "webhook", { type: "url" }),
    input("Telegram chat's number", "telegram_chat", { type: "number" }),
    input("Telegram bot's token", "telegram_token", { type: "password" }),
  ]);
}
