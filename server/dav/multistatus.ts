// The entries of a listing differ in little but name, ETag and size. So the engine renders each kind of resource once,
// with blanks for those three, and the rest of the listing is filled in.
import { LRUCache } from 'lru-cache';
import { pause } from '../../support/pause.ts';
import { escapeMarkup } from '../markup.ts';
import { hrefOf } from '../path.ts';
import { childrenOf, type Located, type Resource, typeOf } from '../resources.ts';
import { APACHE, type Facts, propertiesOf } from './engine.ts';
import type { PropertyName, Query } from './query.ts';

export const DECLARATION = '<?xml version="1.0" encoding="utf-8"?>';

/** Other requests get their turn after each slice of this size. */
const SLICE_BYTES = 64 * 1024;

const BLANK = { name: '%name%', etag: '%etag%', size: Number.MAX_SAFE_INTEGER };
const BLANK_SIZE = String(BLANK.size);
const BLANKS = new RegExp(`(${Object.values(BLANK).join('|')})`);

/** Answers one query, about any resource. */
export interface Renderer {
  /** The answer about a resource and its children `names`, in slices. */
  multistatus(found: Located, names: readonly string[]): AsyncGenerator<Buffer>;
  /** Roughly how many bytes one resource takes in the answer. */
  resourceBytes: number;
}

/** A resource's propstats, cut so that each blank is a part of its own. */
type Form = string[];

export function createRenderer(query: Query, base: string): Renderer {
  const wanted = new Map(query.named.map(spell));
  const resourceBytes = 800 + [...wanted.values()].join('').length;
  const forms = new LRUCache<string, Form>({ maxSize: 256 * 1024, sizeCalculation: () => resourceBytes });

  async function* multistatus({ resource, names: path }: Located, names: readonly string[]): AsyncGenerator<Buffer> {
    // Hrefs start as the client spelt the path, or it would take the folder for one of its own children.
    const own = base + hrefOf(path, resource.kind);
    let xml = `${DECLARATION}<D:multistatus xmlns:D="DAV:">`;
    for (const each of withChildren(resource, names)) {
      const file = each.kind === 'file' ? { type: typeOf(each), executable: each.file.executable } : undefined;
      const kind = `${each.modified} ${file?.type} ${file?.executable}`;
      let form = forms.get(kind);
      if (!form) {
        form = await formOf({ ...BLANK, modified: each.modified, file: file && { ...file, size: BLANK.size } });
        forms.set(kind, form);
      }
      const href = each === resource ? own : own + hrefOf([each.name], each.kind).slice(1);
      xml += `<D:response><D:href>${href}</D:href>${fill(form, each)}</D:response>`;
      if (xml.length < SLICE_BYTES) continue;
      yield Buffer.from(xml);
      xml = '';
      await pause();
    }
    yield Buffer.from(`${xml}</D:multistatus>\n`);
  }

  async function formOf(facts: Facts): Promise<Form> {
    const { names, xml } = await propertiesOf(facts, (name) => query.all || wanted.has(name), query.values);
    const missing = [...wanted].flatMap(([name, element]) => (names.includes(name) ? [] : element)).join('');
    const form = (xml || !missing ? propstat(xml, '200 OK') : '').split(BLANKS);
    // The names that are missing are the client's text, and must not be taken for blanks.
    return missing ? [...form, propstat(missing, '404 Not Found')] : form;
  }

  return { multistatus, resourceBytes };
}

function* withChildren(resource: Resource, names: readonly string[]): Generator<Resource> {
  yield resource;
  if (resource.kind === 'folder') yield* childrenOf(resource, names);
}

function fill(form: Form, resource: Resource): string {
  let xml = '';
  for (const part of form) {
    // A name may hold the two characters that XML cannot. Clients go by the href.
    if (part === BLANK.name) xml += escapeMarkup(resource.name).replace(/[\ufffe\uffff]/g, '\ufffd');
    else if (part === BLANK.etag) xml += resource.etag;
    else if (part === BLANK_SIZE && resource.kind === 'file') xml += resource.file.size;
    else xml += part;
  }
  return xml;
}

/** A property's name as the engine spells it, and as an element for the 404 propstat. */
function spell({ namespace, name }: PropertyName): [string, string] {
  if (namespace === 'DAV:') return [`D:${name}`, `<D:${name}/>`];
  const isReserved = namespace === 'http://www.w3.org/XML/1998/namespace';
  const element = isReserved ? `<xml:${name}/>` : `<${name} xmlns="${escapeMarkup(namespace)}"/>`;
  return [namespace === APACHE ? `A:${name}` : element, element];
}

function propstat(properties: string, status: string): string {
  return `<D:propstat><D:prop>${properties}</D:prop><D:status>HTTP/1.1 ${status}</D:status></D:propstat>`;
}
