#!/usr/bin/env node
// The `skillmount` bin. It loads the chunks of `main.ts` with the bytecode that the build made for them: resolving and
// compiling them would otherwise be a fifth of a warm `place`. Under another Node they are compiled as usual.
import { existsSync, readFileSync } from 'node:fs';
import { Script } from 'node:vm';
import { BYTECODE_FOLDER } from './bytecode.ts';

const bytecode = `${__dirname}/${BYTECODE_FOLDER}`;
const hasBytecode = existsSync(bytecode);
const loaded = new Map<string, { exports: object }>();

function load(name: string): unknown {
  if (!name.startsWith('./')) return require(name);
  const known = loaded.get(name);
  if (known) return known.exports;
  const module = { exports: {} };
  loaded.set(name, module);
  const filename = `${__dirname}/chunks/${name}`;
  const cachedData = hasBytecode ? readFileSync(`${bytecode}/${name}`) : undefined;
  new Script(readFileSync(filename, 'utf8'), { filename, cachedData }).runInThisContext()(load, module);
  return module.exports;
}

load('./main.js');
