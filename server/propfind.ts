import type { IncomingMessage, ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { LRUCache } from 'lru-cache';
import type { Grant } from './access.ts';
import { checkConditions } from './conditions.ts';
import type { Contents } from './contents.ts';
import { APACHE, propertiesOf } from './engine.ts';
import { childrenOf, type Entry, type Located, locate } from './entries.ts';
import { escapeMarkup } from './markup.ts';
import { joined, type Memory, REPLY_BYTES } from './memory.ts';
import { batched, paced, sharingWork } from './pace.ts';
import { hrefOf } from './path.ts';
import { type PropertyName, parseQuery, type Query } from './query.ts';
import { Refusal, type Reply, replyOf, send, XML } from './reply.ts';

const DECLARATION = '<?xml version="1.0" encoding="utf-8"?>';
const HEADERS = { 'Content-Type': XML };
const PREFIXES = new Map([
  ['DAV:', 'D'],
  [APACHE, 'A'],
]);
/** What an entry with all its properties takes in an answer, about. */
const ENTRY_BYTES = 800;

const INFINITE = new Refusal(
  403,
  `${DECLARATION}<D:error xmlns:D="DAV:"><D:propfind-finite-depth/></D:error>`,
  HEADERS,
);

/** A query, with each name as the engine spells it and as a 404 propstat must. */
interface Selection extends Query {
  wanted: Map<string, string>;
}

export interface Propfind {
  grant: Grant;
  /** As Latin-1, a character for each byte. */
  body: string;
  /** Under which the answer is kept. */
  key: string;
}

export type SendProperties = (request: IncomingMessage, response: ServerResponse, asked: Propfind) => Promise<void>;

/** Answers a PROPFIND that is not in memory. */
export function createPropertySender(contents: Contents, memory: Memory): SendProperties {
  // A client sends the same body every time.
  const selections = new LRUCache<string, Selection>({ max: 32, memoMethod: (body) => selectionOf(body) });
  const shared = sharingWork<Reply>();
  return async (request, response, { grant, body, key }) => {
    const found = locate(contents, grant, request.url ?? '');
    const selection = selections.memo(body);
    const names = namesToList(request, found.entry);
    checkConditions(request, found.entry);
    const pieces = batched(multistatus(found, names, selection));
    if (names.length * (ENTRY_BYTES + [...selection.wanted.values()].join('').length) > REPLY_BYTES) {
      return pipeline(pieces, response.writeHead(207, HEADERS));
    }
    const keep = memory.keeper(grant, key, found.owner);
    const reply = await shared(`${grant.set} ${found.entry.etag} ${key}`, async () => {
      const rendered: Buffer[] = [];
      for await (const piece of pieces) rendered.push(piece);
      return keep(replyOf(207, joined(rendered), HEADERS));
    });
    send(response, reply);
  };
}

function selectionOf(body: string): Selection {
  const query = parseQuery(Buffer.from(body, 'latin1'));
  const spell = ({ namespace, name }: PropertyName): [string, string] => {
    const prefix = PREFIXES.get(namespace);
    if (prefix === 'D') return [`D:${name}`, `<D:${name}/>`];
    const tag = namespace === 'http://www.w3.org/XML/1998/namespace' ? `xml:${name}` : name;
    const element = tag === name ? `<${name} xmlns="${escapeMarkup(namespace)}"/>` : `<${tag}/>`;
    return [prefix ? `${prefix}:${name}` : element, element];
  };
  return { ...query, wanted: new Map(query.named.map(spell)) };
}

function namesToList({ headers }: IncomingMessage, entry: Entry): readonly string[] {
  const depth = String(headers.depth ?? 'infinity').toLowerCase();
  if (!/^(0|1|infinity)$/.test(depth)) throw new Refusal(400, 'Depth must be 0 or 1');
  if (entry.kind === 'file' || depth === '0') return [];
  if (depth === 'infinity') throw INFINITE;
  return entry.names();
}

async function* multistatus(found: Located, names: readonly string[], selection: Selection): AsyncGenerator<Buffer> {
  const { entry } = found;
  // Hrefs start as the client spelt the path, or it would take the folder for one of its own children.
  const href = hrefOf(found.names, entry.kind);
  yield Buffer.from(`${DECLARATION}<D:multistatus xmlns:D="DAV:">${await describe(entry, href, selection)}`);
  for await (const child of paced(entry.kind === 'folder' ? childrenOf(entry, names) : [])) {
    yield Buffer.from(await describe(child, href + hrefOf([child.name], child.kind).slice(1), selection));
  }
  yield Buffer.from('</D:multistatus>\n');
}

async function describe(entry: Entry, href: string, { all, values, wanted }: Selection): Promise<string> {
  const { names, xml } = await propertiesOf(entry, (name) => all || wanted.has(name), values);
  let missing = '';
  for (const [name, element] of wanted) if (!names.includes(name)) missing += element;
  const found = xml || !missing ? propstat(xml, '200 OK') : '';
  return `<D:response><D:href>${href}</D:href>${found}${missing && propstat(missing, '404 Not Found')}</D:response>`;
}

function propstat(properties: string, status: string): string {
  return `<D:propstat><D:prop>${properties}</D:prop><D:status>HTTP/1.1 ${status}</D:status></D:propstat>`;
}
