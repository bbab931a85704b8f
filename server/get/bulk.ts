import type { ServerResponse } from 'node:http';
import { type ParsedUrlQuery, parse } from 'node:querystring';
import { entriesOfSkills, tarOf } from '../../cache/archive.ts';
import { type Digest, isDigest } from '../../cache/digest.ts';
import { entriesOfSet } from '../../cache/export/tree.ts';
import type { Contents } from '../contents.ts';
import type { Memory } from '../memory.ts';
import { NOT_FOUND, type Pieces, Refusal, sendPieces } from '../reply.ts';
import type { Scope } from '../scope.ts';
import { createCompressor } from './compressed.ts';

/** More digests would not fit in the head of a request. */
const MAX_NAMED = 200;

const TAR = 'application/x-tar';
const GZIP = 'application/gzip';

const USAGE = new Refusal(
  400,
  `ask for ?set=<digest>[&want=<bitmap>], or for ?skills= with up to ${MAX_NAMED} digests`,
);

/**
 * Many skills as one tar stream. It breaks off, unfinished, at a file that does not match its index. Compression is a
 * type and not a content encoding, since proxies undo an encoding and some stop after the first gzip member.
 */
export function createBulkSender(contents: Contents, memory: Memory) {
  const compress = createCompressor(contents, memory);
  return async (response: ServerResponse, scope: Scope): Promise<void> => {
    const { url = '', headers } = response.req;
    const digests = shownAmong(contents, scope, requestedSkills(contents, scope, queryOf(url)));
    if (headers.accept?.includes(GZIP)) return sendArchive(response, GZIP, compress(scope, digests));
    return sendArchive(response, TAR, tarOf(entriesOfSkills(contents.cache, digests)));
  };
}

function* shownAmong(contents: Contents, scope: Scope, digests: Digest[]): Generator<Digest> {
  for (const digest of new Set(digests)) {
    if (!contents.shows(scope, 'skills', digest)) continue;
    contents.markServed(scope, digest);
    yield digest;
  }
}

/** Whether a download names a set that the scope can be sent as things are. */
export function namesShownSet(contents: Contents, scope: Scope, url: string): boolean {
  const { set } = queryOf(url);
  return typeof set === 'string' && isDigest(set) && contents.shows(scope, 'sets', set) !== undefined;
}

/** A set as `export --format tar` writes it: a folder for each skill, by name. */
export function sendSetTar({ cache, set: indexOf }: Contents, set: Digest, response: ServerResponse): Promise<void> {
  return sendArchive(response, TAR, tarOf(entriesOfSet(cache, set, indexOf(set).skills)));
}

function sendArchive(response: ServerResponse, type: string, pieces: Pieces): Promise<void> {
  return sendPieces(response, 200, { 'Content-Type': type, 'Cache-Control': 'no-store' }, pieces);
}

function requestedSkills(contents: Contents, scope: Scope, { set, want, skills }: ParsedUrlQuery): Digest[] {
  if (typeof skills === 'string' && set === undefined && want === undefined) {
    const digests = skills.split(',').filter(Boolean);
    if (digests.length <= MAX_NAMED && digests.every(isDigest)) return digests;
    throw USAGE;
  }
  if (typeof set !== 'string' || !isDigest(set) || skills !== undefined) throw USAGE;
  if (want !== undefined && (typeof want !== 'string' || !/^[\w-]*={0,2}$/.test(want))) throw USAGE;
  if (!contents.shows(scope, 'sets', set)) throw NOT_FOUND;
  contents.markServed(scope, set);
  const bitmap = want === undefined ? undefined : Buffer.from(want, 'base64url');
  const isWanted = (line: number) => !bitmap || (bitmap[line >> 3] ?? 0) & (1 << (line & 7));
  return contents.set(set).skills.flatMap(({ digest }, line) => (isWanted(line) ? digest : []));
}

function queryOf(url: string): ParsedUrlQuery {
  return parse(/\?([^#]*)/.exec(url)?.[1] ?? '');
}
