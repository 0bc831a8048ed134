// Makes and updates elements. Text only ever goes in as text.

/** @typedef {Node | string} Child */

/** What each button does. It is looked up by name, because `update` keeps an old button in a new one's place. @type {Map<string, () => unknown>} */
const deeds = new Map();

export const part = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} tag @param {Record<string, string>} attributes @param {...(Node | string)} children */
export function make(tag, attributes, ...children) {
  const isShape = ["svg", "path", "polyline"].includes(tag);
  const element = isShape ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    // The page's policy forbids the attribute, and allows the property.
    if (name === "style") element.style.cssText = value;
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

const deedOf = (/** @type {Node | undefined} */ node) => (node instanceof HTMLElement ? node.dataset.deed : undefined);

/**
 * Makes `old` hold what `fresh` does, and keeps its nodes, so that focus, scrolling and selections last.
 * @param {Element} old @param {Element} fresh
 */
export function update(old, fresh) {
  const wanted = Array.from(fresh.childNodes);
  wanted.forEach((node, at) => {
    // A button keeps its own node as others come and go, so that a press or the focus never passes to another.
    const own = deedOf(node) && Array.from(old.childNodes).slice(at).find((one) => deedOf(one) === deedOf(node));
    if (own) while (old.childNodes[at] !== own) old.childNodes[at].remove();
    const had = old.childNodes[at];
    if (!had) return old.append(node);
    if (!own && deedOf(had) && wanted.some((one) => deedOf(one) === deedOf(had))) return had.before(node);
    if (had.isEqualNode(node)) return;
    if (had.nodeName !== node.nodeName || !(had instanceof Element && node instanceof Element)) return had.replaceWith(node);
    for (const name of had.getAttributeNames()) if (!node.hasAttribute(name)) had.removeAttribute(name);
    for (const { name, value } of Array.from(node.attributes)) {
      if (name === "style" && had instanceof HTMLElement) had.style.cssText = value;
      else had.setAttribute(name, value);
    }
    update(had, node);
  });
  while (old.childNodes.length > wanted.length) old.lastChild?.remove();
}

/** @param {string} id @param {...Child} children */
export function fill(id, ...children) {
  update(part(id), make("div", {}, ...children));
}

/** @param {string} name @param {() => unknown} deed @param {Record<string, string>} attributes */
export function button(name, deed, attributes = {}) {
  deeds.set(name, deed);
  return make("button", { type: "button", "data-deed": name, ...attributes }, name);
}

/** @param {string} title @param {...Child} children */
export const section = (title, ...children) => make("section", {}, make("h2", {}, title), ...children);

/** @param {Child[][]} pairs */
export const facts = (pairs) => make("dl", {}, ...pairs.flatMap(([label, text]) => [make("dt", {}, label), make("dd", {}, ...(typeof text === "string" && buttonsFor.size ? withCommands(text) : [text]))]));

/** The button that does the same as a command, by the command's verb, on a site whose users may have no terminal. @type {Map<string, string>} */
export const buttonsFor = new Map();

/** @param {string} words @returns {Child[]} */
function command(words) {
  const name = buttonsFor.get(words.split(" ")[1]);
  return name ? [`“${name}” (or `, make("code", {}, words), ")"] : [make("code", {}, words)];
}

/** Sets each command in backquotes apart, so that one click selects it. @param {string} text @returns {Child[]} */
export const withCommands = (text) => text.split(/`(bardo [^`]+)`/).flatMap((piece, at) => (at % 2 ? command(piece) : piece));

/** The line that says whether anything needs the owner. @param {string} text @param {string} tone */
export function verdict(text, tone) {
  fill("verdict", ...withCommands(text));
  Object.assign(part("verdict"), { className: tone, hidden: !text });
}

addEventListener("click", ({ target }) => target instanceof HTMLElement && deeds.get(target.dataset.deed ?? "")?.());
