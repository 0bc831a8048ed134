// Copies the creation code that forge built into artifacts/, so that `cargo build` needs no Solidity compiler.
// With --check, fails if a copy is out of date.
const { readFileSync, writeFileSync } = require("node:fs");
const { join } = require("node:path");

const SHIPPED = [
  "AccountFactory",
  "Anchors",
  "AnnexV3",
  "AnnexV4",
  "DeathMasks",
  "PolicyCage",
  "Tally",
  "TradingAccount",
  "V4Router",
  "VaultFactory",
];
const LOCAL = ["Feed", "IdentityRegistry", "L1Fee", "MarketMaker", "MarketMakerV4", "ReputationRegistry"];

for (const name of [...SHIPPED, ...LOCAL]) {
  const built = join(__dirname, `../../target/contracts/out/${name}.sol/${name}.json`);
  const code = `${JSON.parse(readFileSync(built, "utf8")).bytecode.object}\n`;
  const copy = join(__dirname, `../artifacts/${name}.hex`);
  if (!process.argv.includes("--check")) {
    writeFileSync(copy, code);
  } else if (readFileSync(copy, "utf8") !== code) {
    throw new Error(`${copy} is out of date: run scripts/contracts artifacts`);
  }
}
