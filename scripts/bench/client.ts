// Requests to a WebDAV server: one at a time and checked, or as load from wrk.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { type IncomingMessage, request } from 'node:http';
import { join } from 'node:path';
import { type Command, exec, newFolder, newUser, ROOT, writeFile } from './lab.ts';
import type { Running } from './servers.ts';

export interface Kind {
  method: 'GET' | 'PROPFIND';
  depth?: '0' | '1';
}

export interface Answer {
  path: string;
  status: number | undefined;
  body: Buffer;
}

export const GET: Kind = { method: 'GET' };
export const STAT: Kind = { method: 'PROPFIND', depth: '0' };
export const LIST: Kind = { method: 'PROPFIND', depth: '1' };

/** Keeps a server and wrk off each other's core. */
export function onCore(core: 0 | 1, command: Command): Command {
  return ['taskset', '--cpu-list', String(core), ...command];
}

/** Node's default agent keeps the connection. */
export function ask({ url, token }: Running, { method, depth }: Kind, path: string): Promise<Answer> {
  const headers = { authorization: `Bearer ${token}`, ...(depth && { depth }) };
  return new Promise((resolve, reject) => {
    const collect = (response: IncomingMessage) => {
      const chunks: Buffer[] = [];
      response.on('data', (chunk) => chunks.push(chunk)).on('error', reject);
      response.on('end', () => resolve({ path, status: response.statusCode, body: Buffer.concat(chunks) }));
    };
    request(url + encodePath(path), { method, headers }, collect)
      .on('error', reject)
      .end();
  });
}

export async function askEach(server: Running, kind: Kind, paths: string[]): Promise<Answer[]> {
  const answers: Answer[] = [];
  for (const path of paths) answers.push(await ask(server, kind, path));
  return answers;
}

/** Throws unless each answer has the file's bytes, or as many entries as the folder. */
export function checkAnswers(store: string, { method, depth }: Kind, answers: Answer[]): void {
  for (const { path, status, body } of answers) {
    assert.equal(status, method === 'GET' ? 200 : 207, `${method} ${path} gave ${status}`);
    const isRight =
      method === 'GET'
        ? body.equals(readFileSync(store + path))
        : body.toString().match(/<(\w+:)?href>/g)?.length ===
          1 + (depth === '1' ? readdirSync(store + path).length : 0);
    assert.ok(isRight, `${method} ${path} gave the wrong content`);
  }
}

/** Requests a second over the paths of `answers`, which say how many bytes to expect. */
export async function load(server: Running, { method, depth }: Kind, answers: Answer[]): Promise<number> {
  const paths = writeFile(join(newFolder(), 'paths'), answers.map(({ path }) => `${encodePath(path)}\n`).join(''));
  const wrk: Command = ['wrk', '-t1', '-c16', '-d1s', '-s', join(ROOT, 'scripts/bench/cycle.lua'), server.url];
  const { stdout } = await exec(newUser(), onCore(1, [...wrk, '--', paths, server.token, method, depth ?? '']));
  const { requests, bytes, microseconds, errors } = JSON.parse(stdout.slice(stdout.lastIndexOf('{')));
  assert.ok(requests > 0 && errors === 0, `${errors} of ${requests} requests failed`);
  assert.ok(bytes / requests >= Math.min(...answers.map(({ body }) => body.length)), 'the answers were too short');
  return (requests / microseconds) * 1e6;
}

function encodePath(path: string): string {
  return path.split('/').map(encodeURIComponent).join('/');
}
