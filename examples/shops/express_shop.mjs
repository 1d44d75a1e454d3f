// A shop on Express: two reads, two writes, the authorization probe and a callback receiver.
//
// HUB_SECRET=... CLIENT_TOKEN=... PORT=8080 node express_shop.mjs

import { createHash, createHmac, randomUUID, timingSafeEqual } from "node:crypto";
import { readFileSync } from "node:fs";
import express from "express";

const { HUB_SECRET, CLIENT_TOKEN, PORT } = process.env;
if (!HUB_SECRET || !CLIENT_TOKEN) throw new Error("set HUB_SECRET and CLIENT_TOKEN");

const WINDOW_MS = 300_000;
const catalog = readFileSync(new URL("express_shop.yaml", import.meta.url));

const customers = new Set(["u_42", "u_43"]);
const orders = [
  { id: 1001, customer: "u_42", status: "paid", total_cents: 4900, address: "Zürich 8001" },
  { id: 1002, customer: "u_42", status: "paid", total_cents: 1250, address: "北京 100000" },
  { id: 1003, customer: "u_43", status: "shipped", total_cents: 800, address: "Lagos 1012" },
].map((order) => ({ ...order, refunded_cents: 0 }));
const refunds = new Map();
const jobs = new Map();

/** @param {express.Request} req */
const subjectOf = (req) => req.get("x-bailing-on-behalf-of") ?? "";

/**
 * Makes the middleware that checks a signature, and only then parses the body.
 * @param {string} key
 * @param {number} msPerTick
 * @param {(req: express.Request, body: Buffer) => string | Buffer} signedPart What follows the timestamp.
 * @returns {express.RequestHandler}
 */
const guard = (key, msPerTick, signedPart) => (req, res, next) => {
  const body = req.body ?? Buffer.alloc(0);
  const timestamp = req.get("x-bailing-timestamp") ?? "";
  const isFresh = /^\d+$/.test(timestamp) && Math.abs(Date.now() - Number(timestamp) * msPerTick) < WINDOW_MS;
  const mac = createHmac("sha256", key).update(`${timestamp}.`).update(signedPart(req, body));
  const expected = Buffer.from(`sha256=${mac.digest("hex")}`);
  const given = Buffer.from(req.get("x-bailing-signature") ?? "");
  if (!isFresh || given.length !== expected.length || !timingSafeEqual(given, expected)) {
    return res.status(401).json({ error: "bad signature" });
  }
  req.body = body.length ? JSON.parse(body.toString()) : {};
  next();
};

const verifyCallback = guard(CLIENT_TOKEN, 1, (_, body) => body);
const verifyCall = guard(HUB_SECRET, 1000, (req, body) => {
  const hash = createHash("sha256").update(body).digest("hex");
  return [req.method, req.originalUrl, hash, subjectOf(req), req.get("x-bailing-job-id") ?? ""].join(".");
});

/** @type {express.RequestHandler} */
const requireCustomer = (req, res, next) =>
  customers.has(subjectOf(req)) ? next() : res.status(403).json({ error: "unknown customer" });

/** @param {express.Request} req */
const ownOrders = (req) => orders.filter((order) => order.customer === subjectOf(req));

/**
 * @param {express.Request} req
 * @param {unknown} id
 */
const ownOrder = (req, id) => ownOrders(req).find((order) => order.id === Number(id));

const app = express();
// The hub signed the bytes that it sent, so the guards need them unparsed.
app.use(express.raw({ type: () => true, limit: "1mb" }));

app.post("/bailing/callback", verifyCallback, (req, res) => {
  jobs.set(req.body?.job_id, req.body?.status);
  res.sendStatus(204);
});

app.get("/.well-known/bailing/tools.json", verifyCall, (_, res) => {
  res.set("Cache-Control", "private, no-store").type("yaml").send(catalog);
});

app.post("/bailing/authz-probe", verifyCall, (req, res) => {
  res.json({ authorized: customers.has(subjectOf(req)) });
});

app.use("/orders", verifyCall, requireCustomer);
app.use("/refunds", verifyCall, requireCustomer);

app.get("/orders", (req, res) => {
  const { status, q = "" } = req.query;
  const found = ownOrders(req).filter((order) => order.address.includes(String(q)));
  res.json({ orders: found.filter((order) => !status || order.status === status) });
});

app.get("/orders/:order_id", (req, res) => {
  const order = ownOrder(req, req.params.order_id);
  if (!order) return res.status(404).json({ error: "no such order" });
  res.json(order);
});

app.delete("/orders/:order_id", (req, res) => {
  const order = ownOrder(req, req.params.order_id);
  if (!order) return res.status(404).json({ error: "no such order" });
  res.json(Object.assign(order, { status: "cancelled" }));
});

app.post("/refunds", (req, res) => {
  const { order_id, amount_cents } = req.body;
  if (!Number.isInteger(amount_cents) || amount_cents < 1) return res.status(422).json({ error: "bad amount" });
  const order = ownOrder(req, order_id);
  if (!order) return res.status(404).json({ error: "no such order" });
  const key = `${subjectOf(req)} ${req.get("x-bailing-idempotency-key") ?? randomUUID()}`;
  if (!refunds.has(key)) {
    refunds.set(key, { id: refunds.size + 1, order_id, amount_cents });
    order.refunded_cents += amount_cents;
  }
  res.status(201).json(refunds.get(key));
});

app.listen(Number(PORT), "127.0.0.1");
