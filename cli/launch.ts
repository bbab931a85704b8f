#!/usr/bin/env node
// Starts the command. Compiling its code takes longer than a placement does, so V8's compiled form of each chunk is kept
// from its first use. It lies beside the code, as Python's does, so only somebody who can change the code can change it.
// Node's own compile cache needs Node 22, and lies in a temporary folder that a sandboxed agent can write to.

import { accessSync, constants, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';

/** A hash of the bundled code, which the build fills in. */
declare const SKILLMOUNT_BUILD: string;

const folder = join(__dirname, '../chunks');
/** V8 refuses code that was compiled under other flags, so a run with options must not save for those without. */
const flags = process.env.NODE_OPTIONS || process.execArgv.length > 0 ? 'options' : 'plain';
const suffix = `${SKILLMOUNT_BUILD.slice(0, 16)}-${process.version}-${process.arch}-${flags}.v8`;
const loaded = new Map<string, { exports: unknown }>();

load('./command.cjs');

/** The `require` that chunks get. They name each other by relative paths. */
function load(id: string): unknown {
  if (!id.startsWith('.')) return require(id);
  const filename = join(folder, id);
  let chunk = loaded.get(filename);
  if (!chunk) {
    chunk = { exports: {} };
    loaded.set(filename, chunk);
    scriptOf(filename).runInThisContext()(chunk.exports, load, chunk, filename, folder);
  }
  return chunk.exports;
}

function scriptOf(filename: string): Script {
  const source = `(function (exports, require, module, __filename, __dirname) {${readFileSync(filename, 'utf8')}\n})`;
  const saved = `${filename}.${suffix}`;
  const cachedData = attempt(() => readFileSync(saved));
  if (cachedData || !attempt(() => accessSync(folder, constants.W_OK) === undefined))
    return new Script(source, { filename, cachedData });

  // V8 would leave each function until its first call, and so save too little.
  const { setFlagsFromString } = process.getBuiltinModule('node:v8');
  setFlagsFromString('--no-lazy');
  const script = new Script(source, { filename });
  setFlagsFromString('--lazy');
  const temporary = `${saved}.${Math.random().toString(36).slice(2)}.v8`;
  attempt(() => {
    // V8 does not look for damage, so the file must be whole even after a power cut.
    writeFileSync(temporary, script.createCachedData(), { flag: 'wx', mode: 0o644, flush: true });
    renameSync(temporary, saved);
  });
  attempt(() => rmSync(temporary));
  return script;
}

/** The command works without its compiled form, so no failure to read or save that is an error. */
function attempt<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
