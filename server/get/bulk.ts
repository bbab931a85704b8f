import { pipeline } from 'node:stream/promises';
import type { Request, Response } from 'express';
import { packSkills } from '../../cache/archive.ts';
import { type Digest, isDigest } from '../../cache/digest.ts';
import type { Scope } from '../access.ts';
import type { Contents } from '../contents.ts';
import { batched, paced } from '../pace.ts';
import { NOT_FOUND, Refusal } from '../reply.ts';

/** More digests would not fit in the head of a request. */
const MAX_NAMED = 200;

const USAGE = new Refusal(
  400,
  `ask for ?set=<digest>[&want=<bitmap>], or for ?skills= with up to ${MAX_NAMED} digests`,
);

/** Many skills as one tar stream. It breaks off, unfinished, at a file that does not match its index. */
export async function sendBulk(contents: Contents, scope: Scope, request: Request, response: Response): Promise<void> {
  const digests = new Set(requestedSkills(contents, scope, request.query));
  response.writeHead(200, { 'Content-Type': 'application/x-tar', 'Cache-Control': 'no-store' });
  if (request.method === 'HEAD') return void response.end();
  function* shown(): Generator<Digest> {
    for (const digest of digests) {
      if (!contents.shows(scope, 'skills', digest)) continue;
      contents.markServed(digest);
      yield digest;
    }
  }
  const tar = packSkills(contents.cache, shown());
  try {
    await pipeline(batched(paced<Buffer>(tar)), response);
  } finally {
    tar.destroy();
  }
}

function requestedSkills(contents: Contents, scope: Scope, { set, want, skills }: Request['query']): Digest[] {
  if (typeof skills === 'string' && set === undefined && want === undefined) {
    const digests = skills.split(',').filter(Boolean);
    if (digests.length <= MAX_NAMED && digests.every(isDigest)) return digests;
    throw USAGE;
  }
  if (typeof set !== 'string' || !isDigest(set) || skills !== undefined) throw USAGE;
  if (want !== undefined && (typeof want !== 'string' || !/^[\w-]*={0,2}$/.test(want))) throw USAGE;
  if (!contents.shows(scope, 'sets', set)) throw NOT_FOUND;
  contents.markServed(set);
  const bitmap = want === undefined ? undefined : Buffer.from(want, 'base64url');
  const isWanted = (line: number) => !bitmap || (bitmap[line >> 3] ?? 0) & (1 << (line & 7));
  return contents.set(set).skills.flatMap(({ digest }, line) => (isWanted(line) ? digest : []));
}
