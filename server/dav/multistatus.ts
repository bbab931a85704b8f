// The entries of a listing differ only in their values. So the engine renders each kind of resource once, with blanks for
// the values, and every listing is filled in from those forms.
import { escapeMarkup } from '../markup.ts';
import { hrefOf } from '../path.ts';
import { datesOf, type Located, type Resource, typeOf } from '../resources.ts';
import { APACHE, BLANK, type Kind, propertiesOf } from './engine.ts';
import type { PropertyName, Query } from './query.ts';

export const DECLARATION = '<?xml version="1.0" encoding="utf-8"?>';

/** Other requests get their turn after each slice of this size. */
export const SLICE_BYTES = 64 * 1024;

type Fill = (resource: Resource) => string;

/** What goes in place of each blank, as the engine writes that. */
const FILLS = new Map<string, Fill>([
  // A name may hold the two characters that XML cannot. Clients go by the href.
  [BLANK.name, ({ name }) => escapeMarkup(name).replace(/[\ufffe\uffff]/g, '\ufffd')],
  [BLANK.etag, ({ etag }) => etag],
  [new Date(BLANK.modified).toUTCString(), (resource) => datesOf(resource).http],
  [BLANK.created, (resource) => datesOf(resource).iso],
  [`${BLANK.size}`, (resource) => (resource.kind === 'file' ? `${resource.file.size}` : '')],
  [BLANK.type, typeOf],
]);
const BLANKS = new RegExp(`(${[...FILLS.keys()].join('|')})`);

/** A resource's propstats. */
type Form = (string | Fill)[];

/** Answers one query, about any resource. `resourceBytes` is roughly what one resource takes in the answer. */
export async function createRenderer(query: Query, base: string) {
  const wanted = new Map(query.named.map(spell));
  const formFor = (kind: Kind) => formOf(query, wanted, kind);
  const [folder, plain, executable] = [await formFor('folder'), await formFor('file'), await formFor('executable')];

  function responseFor(href: string, resource: Resource): string {
    const form = resource.kind === 'folder' ? folder : resource.file.executable ? executable : plain;
    let xml = `<D:response><D:href>${href}</D:href>`;
    for (const part of form) xml += typeof part === 'string' ? part : part(resource);
    return `${xml}</D:response>`;
  }

  /** The answer about a resource and its children `names`, in slices. */
  function* multistatus({ resource, names: path }: Located, names: readonly string[]): Generator<Buffer> {
    // Hrefs start as the client spelt the path, or it would take the folder for one of its own children.
    const own = base + hrefOf(path, resource.kind);
    let xml = `${DECLARATION}<D:multistatus xmlns:D="DAV:">${responseFor(own, resource)}`;
    for (const name of names) {
      const child = resource.kind === 'folder' && resource.child(name);
      if (child) xml += responseFor(own + encodeURIComponent(child.name) + (child.kind === 'folder' ? '/' : ''), child);
      if (xml.length < SLICE_BYTES) continue;
      yield Buffer.from(xml);
      xml = '';
    }
    yield Buffer.from(`${xml}</D:multistatus>\n`);
  }

  return { multistatus, resourceBytes: 800 + [...wanted.values()].join('').length };
}

async function formOf(query: Query, wanted: Map<string, string>, kind: Kind): Promise<Form> {
  const { names, xml } = await propertiesOf(kind, (name) => query.all || wanted.has(name), query.values);
  const missing = [...wanted].flatMap(([name, element]) => (names.includes(name) ? [] : element)).join('');
  const form = (xml || !missing ? propstat(xml, '200 OK') : '').split(BLANKS).map((part) => FILLS.get(part) ?? part);
  // The names that are missing are the client's text, and must not be taken for blanks.
  return missing ? [...form, propstat(missing, '404 Not Found')] : form;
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
