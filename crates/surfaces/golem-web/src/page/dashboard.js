// The page of `bardo web`.

import { close } from "./dialog.js";
import { editing } from "./editor.js";
import { action, follow, turnTo } from "./viewer.js";

/** Takes the token out of the address, so that it stays out of the history and off the screen. */
function token() {
  if (location.hash) {
    sessionStorage.setItem("token", location.hash.slice(1));
    history.replaceState(null, "", "/");
  }
  return { authorization: `Bearer ${sessionStorage.getItem("token")}` };
}

/** @param {string} method @param {string} path @param {object} [body] */
async function call(method, path, body) {
  const request = { method, headers: { ...token(), "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, request).catch(() => Promise.reject(new Error("There was no answer, so it may or may not have been done")));
  const answer = await response.json().catch(() => ({ message: response.statusText }));
  if (!response.ok) throw new Error(answer.message);
  return answer;
}

/** @param {import("./viewer.js").Verb} verb */
function offer(verb) {
  if (verb.name === "edit") {
    const write = async (/** @type {string} */ was, /** @type {string} */ text) => (await call("PUT", "v1/strategy", { was, text })).message;
    return editing({ read: async () => (await call("GET", "v1/strategy")).text, write });
  }
  return action(verb, async (words) => {
    const { message } = await call("POST", "v1/actions", { verb: verb.name, words, confirmed: true });
    if (verb.name !== "ask") return message;
    close();
    turnTo("Hermes");
  });
}

follow({
  server: "bardo web",
  open: (signal) => fetch("v1/events?topics=pages,art", { headers: token(), signal }),
  // This page has no wallet to pay with.
  actions: ({ verbs }) => verbs.filter(({ name }) => name !== "extend").map(offer),
});
