#!/usr/bin/env node

import { spawn } from "node:child_process";
import { program } from "./program.ts";

function fail(error: Error): never {
  console.error(`error: ${error.message}`);
  return process.exit(3);
}

process.on("uncaughtException", fail);
const { path, env } = program();
const child = spawn(path, process.argv.slice(2), { env, stdio: "inherit" });
// A terminal sends its interrupt to the program too, which then still writes its reports.
process.on("SIGINT", () => {});
process.on("SIGTERM", () => child.kill("SIGTERM"));
child.on("exit", (code) => process.exit(code ?? 3));
