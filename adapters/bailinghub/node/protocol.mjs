// The adapter protocol, for the adapters that run on Node.js.

import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { createInterface } from "node:readline";

/** @typedef {Record<string, any>} Args */

/** The implementation said no, on purpose. */
export class Refused extends Error {}

/** The implementation's API cannot express this input. */
export class Unsupported extends Error {}

/**
 * A path inside the directory that the command line names.
 * @param {string} path
 */
export function inRepository(path) {
  const root = process.argv[2];
  if (!root) throw new Error("give the path of the implementation as the first argument");
  return resolve(root, path);
}

/**
 * BailingHub throws a plain Error on purpose; a subclass such as TypeError is an accident.
 * @param {unknown} error
 * @returns {error is Error}
 */
export function isDeliberate(error) {
  return error instanceof Error && error.constructor === Error;
}

/**
 * Responds to requests, many at once, until standard input ends.
 * @param {string} name
 * @param {string} manifest the package.json that holds the version
 * @param {Record<string, (args: Args) => unknown>} ops
 * @param {Args} helloFields further fields of the result of `hello`
 */
export function serve(name, manifest, ops, helloFields = {}) {
  const { version } = JSON.parse(readFileSync(inRepository(manifest), "utf8"));
  const hello = () => ({ name, version, ops: Object.keys(ops), concurrent: true, ...helloFields });

  /** @param {{op: string, args: Args}} request */
  async function handleRequest({ op, args }) {
    const run = op === "hello" ? hello : ops[op];
    if (!run) return { error: { kind: "unsupported", message: op } };
    try {
      return { result: await run(args) };
    } catch (error) {
      const kind = error instanceof Refused ? "refused" : error instanceof Unsupported ? "unsupported" : "crashed";
      return { error: { kind, message: String(error) } };
    }
  }

  createInterface({ input: process.stdin }).on("line", async (line) => {
    const request = JSON.parse(line);
    console.log(JSON.stringify({ id: request.id, ...(await handleRequest(request)) }));
  });
}
