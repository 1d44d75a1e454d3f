// node ajv-lint.mjs CATALOG: the least that a home-made linter does.

import { readFileSync } from "node:fs";
import { faults } from "./declaration.mjs";

const { paths } = JSON.parse(readFileSync(process.argv[2], "utf8"));
for (const [path, item] of Object.entries(paths)) {
  for (const fault of Object.values(item).flatMap(faults)) {
    console.log(`${path}: ${fault}`);
    process.exitCode = 1;
  }
}
