#!/usr/bin/env node
// Starts the command. Compiling its code takes longer than a placement does, so V8's compiled form is kept from the first
// run. It lies beside the code, as Python's does, so that only somebody who can change the code can change it.
// Node's own compile cache needs Node 22, and lies in a temporary folder that a sandboxed agent can write to.

import { accessSync, constants, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { Module } from 'node:module';
import { join } from 'node:path';
import { Script } from 'node:vm';

/** The build fills in a hash of the code, and the chunks that every command loads, each after those that it requires. */
declare const SKILLMOUNT_BUILD: string;
declare const SKILLMOUNT_CHUNKS: string[];

const folder = join(__dirname, '../chunks');

for (const name of SKILLMOUNT_CHUNKS) load(join(folder, name));

/** Does what `require` would, so that the chunks that are loaded later find this one. */
function load(filename: string): void {
  const source = `(function (exports, require, module, __filename, __dirname) {${readFileSync(filename, 'utf8')}\n})`;
  const saved = `${filename}.${SKILLMOUNT_BUILD.slice(0, 16)}-${process.version}-${process.arch}.v8`;
  const cachedData = attempt(() => readFileSync(saved));
  const script = cachedData ? new Script(source, { filename, cachedData }) : compile(source, filename, saved);
  const chunk = Object.assign(new Module(filename), { filename, loaded: true });
  require.cache[filename] = chunk;
  script.runInThisContext()(chunk.exports, Module.createRequire(filename), chunk, filename, folder);
}

/** Compiles and saves every function, since V8 would otherwise leave each until its first call. */
function compile(source: string, filename: string, saved: string): Script {
  if (!attempt(() => accessSync(folder, constants.W_OK) === undefined)) return new Script(source, { filename });
  const { setFlagsFromString } = process.getBuiltinModule('node:v8');
  setFlagsFromString('--no-lazy');
  const script = new Script(source, { filename });
  setFlagsFromString('--lazy');
  const temporary = `${saved}.${Math.random().toString(36).slice(2)}.v8`;
  attempt(() => {
    // V8 does not check what it is given, so the file must be whole even after a power cut.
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
