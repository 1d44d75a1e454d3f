#!/usr/bin/env node
// Runs the binary in this machine's platform package, with the same arguments, signals and exit code.

import { spawn } from "node:child_process";
import { createRequire } from "node:module";

/** hubspec could not do the check. Node's own code for an error is 1, which would blame the target. */
const EXIT_TROUBLE = 2;

const isWindows = process.platform === "win32";
const platformPackage = `hubspec-${process.platform}-${process.arch}`;

const child = spawn(binary(), process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(`cannot run the binary in ${platformPackage}: ${error.message}`));
child.on("exit", (code) => process.exit(code ?? EXIT_TROUBLE));
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM"])) {
  // On Windows the console sends Ctrl-C to the binary too, and `kill` would end it before it writes its reports.
  process.on(signal, () => isWindows || child.kill(signal));
}

function binary() {
  try {
    return createRequire(import.meta.url).resolve(`${platformPackage}/hubspec${isWindows ? ".exe" : ""}`);
  } catch {
    return fail(
      `the package ${platformPackage} is not installed. Install it beside hubspec, and do not omit optional ` +
        "dependencies. There is none for a Linux without glibc, such as Alpine.",
    );
  }
}

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`hubspec: ${message}`);
  process.exit(EXIT_TROUBLE);
}
