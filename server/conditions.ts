// RFC 9110 section 13, and the If header of RFC 4918 section 10.4.
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { Refusal } from './reply.ts';
import type { Resource } from './resources.ts';

const FAILED = new Refusal(412, 'a precondition of the request does not hold');

const CONDITION = /(not\s*)?(?:<[^<>]*>|\[([^[\]]*)\])/gi;

/** Whether the answer depends on more than the method, the target, the depth and the body. */
export function isConditional(headers: IncomingHttpHeaders): boolean {
  const { range, if: davIf } = headers;
  const tags = headers['if-none-match'] ?? headers['if-match'];
  return (range ?? davIf ?? tags ?? headers['if-modified-since'] ?? headers['if-unmodified-since']) !== undefined;
}

/** Refuses a request whose preconditions fail. Otherwise says whether the client has this resource already. */
export function checkConditions({ headers, method }: IncomingMessage, { etag, modified }: Resource): boolean {
  if (!isConditional(headers)) return false;
  const { 'if-match': match, 'if-none-match': noneMatch } = headers;
  if (match === undefined ? modified > dateOf(headers['if-unmodified-since']) : !lists(match, etag)) throw FAILED;
  if (headers.if !== undefined && !holds(String(headers.if), etag)) throw FAILED;
  const known = noneMatch !== undefined && lists(noneMatch.replaceAll('W/', ''), etag);
  if (method === 'PROPFIND' && known) throw FAILED;
  return noneMatch === undefined ? modified <= dateOf(headers['if-modified-since']) : known;
}

/** Whether the Range header is to be followed. */
export function wantsRange({ headers, method }: IncomingMessage, { etag, modified }: Resource): boolean {
  if (method !== 'GET' || !/^bytes=/i.test(headers.range ?? '')) return false;
  const condition = headers['if-range']?.toString();
  return condition === undefined || condition === etag || dateOf(condition) === modified;
}

function lists(tags: string, etag: string): boolean {
  return tags === '*' || tags.split(',').some((tag) => tag.trim() === etag);
}

/** NaN, which fails every comparison, for what is not a date. `Date.parse` alone finds one in almost anything. */
function dateOf(text = ''): number {
  return /^\w{3}.* \d\d:\d\d:\d\d /.test(text) ? Date.parse(`${text.replace(/ GMT$/, '')} GMT`) : Number.NaN;
}

/** One list must hold whole. Nothing is ever locked, so no state token matches. */
function holds(header: string, etag: string): boolean {
  return (header.match(/\([^()]*\)/g) ?? []).some((list) =>
    [...list.matchAll(CONDITION)].every(([, not, tag]) => (tag === etag) !== Boolean(not)),
  );
}
