// Requests to the service, and who is signed in.

/** @typedef {{name: string, price_per_hour: string, micro_usdc_per_hour: number, cpus: number, memory_mb: number}} Tier */
/** @typedef {{tiers: Tier[], max_hours: number, regions: string[], network: string, asset: string, pay_to: string, custody: string[], tick: string, gateway_url: string | null, archetypes: {name: string, about: string}[], model_providers: {name: string, url: string}[]}} Pricing */
/** @typedef {{name: string, status: string, tier: string, region: string, expires_at: string | null, ticks: number, seen_at: string | null, extendable_hours: number | null}} Public */
/** @typedef {{golem?: string | null, is_own_golem?: boolean, is_own_money?: boolean, purpose: string, payer: string, payer_type: string, amount: string, seconds: number, state: string, time: string, refunded: string, transaction: string | null, refund_transaction: string | null, reason: string | null}} Receipt */
/** @typedef {Public & {tick: string, archetype: string, has_model: boolean, own_model: string | null, alerts: string | null, parent: string | null, snapshot_at: string | null, custody: string | null, key: string | null, has_grant: boolean, grant_ends: string | null, ending: string | null, step: string | null, reason: string | null, payments: Receipt[]}} Detail */
/** @typedef {{address: string, token: string, expires_at: string}} Login */

/** It is longer than the service waits for a payment or a machine. */
const PATIENCE_MS = 40_000;

/** A request that failed. With a status of 0 there was no answer. */
export class Failure extends Error {
  /** @param {number} status @param {{error?: string, message: string}} problem */
  constructor(status, { error, message }) {
    super(message);
    this.status = status;
    this.code = error;
    // An error with no name is from a proxy, which cannot know what the service did.
    this.isUncertain = !error || status === 408 || status === 429 || (status >= 500 && error !== "no_capacity");
  }
}

export const sleep = (/** @type {number} */ ms) => new Promise((wake) => setTimeout(wake, ms));
export const machine = (/** @type {string} */ name, rest = "") => `/v1/machines/${encodeURIComponent(name)}${rest}`;
export const hasEnded = (/** @type {Public} */ { status }) => ["expired", "destroyed", "failed", "lost"].includes(status);

/** It lasts as long as the tab. @returns {Login | null} */
export function login() {
  const saved = JSON.parse(sessionStorage.getItem("login") ?? "null");
  return saved && Date.parse(saved.expires_at) > Date.now() ? saved : null;
}

/** What this tab keeps, such as a draft, outlasts a sign-in that has expired, and is never shown to another account. @param {Login | null} who */
export function become(who) {
  const [last, wallet] = [sessionStorage.getItem("account"), sessionStorage.getItem("wallet")];
  if (who && last && last !== who.address.toLowerCase()) sessionStorage.clear();
  if (who) Object.assign(sessionStorage, { account: who.address.toLowerCase(), wallet });
  sessionStorage.setItem("login", JSON.stringify(who));
  location.reload();
}

export const bearer = () => ({ authorization: `Bearer ${login()?.token ?? ""}` });

/** @param {string} method @param {string} path @param {object} [body] @param {Record<string, string>} headers */
export async function send(method, path, body, headers = {}) {
  const request = { method, headers: { ...bearer(), ...headers }, body: JSON.stringify(body), signal: AbortSignal.timeout(PATIENCE_MS) };
  try {
    const response = await fetch(path, request);
    return { response, json: response.status === 204 ? null : await response.json() };
  } catch {
    throw new Failure(0, { message: "there was no answer from the service" });
  }
}

/** @param {Parameters<typeof send>} request */
export async function call(...request) {
  const { response, json } = await send(...request);
  if (response.status === 401 && "login" in sessionStorage && !request[1].startsWith("/v1/auth")) become(null);
  if (!response.ok) throw new Failure(response.status, json);
  return json;
}

/** @type {() => Promise<Pricing>} */
export const pricing = () => call("GET", "/v1/pricing");
