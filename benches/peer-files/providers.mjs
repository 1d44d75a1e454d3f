// node providers.mjs CATALOG OPTIONS
//
// Conforming providers, one port each. The control URL gives their traffic since it was last asked.

import { createHash, createHmac } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const catalog = readFileSync(process.argv[2]);
const {
  count = 1,
  delayMs = 0,
  // The requests that are worked on at once. The others wait their turn.
  workers = Infinity,
  // Requests a second, with a burst of a fifth of that. The others get `throttleStatus`, with no Retry-After.
  rate = Infinity,
  throttleStatus = 429,
  // Whether the tools check a signature. The catalog always does.
  guarded = true,
  // A file with a key and its certificate.
  pem = undefined,
} = JSON.parse(process.argv[3]);

/** @type {number[]} */
let responseTimes = [];
/** @type {((value?: unknown) => void)[]} */
const queue = [];
let [throttled, atOnce, mostAtOnce] = [0, 0, 0];
let [allowance, refilled] = [rate / 5, performance.now()];

const tls = pem && { key: readFileSync(pem), cert: readFileSync(pem) };
const provider = () => (tls ? listen(createTlsServer(tls, serve), "https") : listen(createServer(serve), "http"));
const origins = await Promise.all(Array.from({ length: count }, provider));
console.log(JSON.stringify({ origins, control: await listen(createServer(giveTraffic), "http") }));

/**
 * @param {import("node:net").Server} server
 * @param {string} scheme
 */
async function listen(server, scheme) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `${scheme}://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`;
}

/** @type {import("node:http").RequestListener} */
function giveTraffic(_, response) {
  const sorted = responseTimes.sort((one, other) => one - other);
  const [median_ms, slow_ms] = [0.5, 0.95].map((share) => sorted[Math.floor(sorted.length * share)] ?? 0);
  const requests = sorted.length + throttled;
  response.end(JSON.stringify({ requests, throttled, most_at_once: mostAtOnce, median_ms, slow_ms }));
  [responseTimes, throttled, mostAtOnce] = [[], 0, 0];
}

/** @type {import("node:http").RequestListener} */
async function serve(request, response) {
  const arrived = performance.now();
  if (isOverTheRate(arrived)) {
    throttled += 1;
    response.writeHead(throttleStatus).end();
    return;
  }
  atOnce += 1;
  mostAtOnce = Math.max(mostAtOnce, atOnce);
  if (atOnce > workers) await new Promise((start) => queue.push(start));
  const [status, body] = buildResponse(request, await buffer(request).catch(() => Buffer.alloc(0)));
  if (delayMs > 0) await sleep(delayMs);
  atOnce -= 1;
  queue.shift()?.();
  responseTimes.push(performance.now() - arrived);
  response.statusCode = status;
  response.setHeader("content-type", "application/json").setHeader("cache-control", "private, no-store");
  response.end(body);
}

/** @param {number} now */
function isOverTheRate(now) {
  if (rate === Infinity) return false;
  [allowance, refilled] = [Math.min(rate / 5, allowance + ((now - refilled) * rate) / 1000), now];
  if (allowance < 1) return true;
  allowance -= 1;
  return false;
}

/**
 * @param {import("node:http").IncomingMessage} request
 * @param {Buffer} body
 * @returns {[number, string | Buffer]}
 */
function buildResponse({ method, url, headers }, body) {
  const isCatalog = url?.startsWith("/.well-known/");
  if (!guarded && !isCatalog) return [200, '{"items":[{"id":"1001","name":"A customer"}]}'];
  const [timestamp, signature, subject, job] = ["timestamp", "signature", "on-behalf-of", "job-id"].map(
    (name) => headers[`x-bailing-${name}`] ?? "",
  );
  const message = [timestamp, method, url, createHash("sha256").update(body).digest("hex"), subject, job];
  const mac = createHmac("sha256", process.env.HUBSPEC_SECRET ?? "").update(message.join("."));
  const fresh = Math.abs(Date.now() / 1000 - Number(timestamp)) < 300;
  if (!fresh || signature !== `sha256=${mac.digest("hex")}`) return [401, '{"error":"unauthorized"}'];
  if (isCatalog) return [200, catalog];
  return subject === "u_42" ? [200, '{"items":[]}'] : [403, '{"error":"forbidden"}'];
}
