// webdav-server works out an entry's properties. One raw request can kill it, so it sees none: it is asked about one
// entry that has been located already, and always for all properties, since it would parse a body again for each entry.
import { v2 as dav } from 'webdav-server';
import type Propfind from 'webdav-server/lib/server/v2/commands/Propfind.js';
import { type Entry, typeOf } from './entries.ts';

type XmlElement = Parameters<Propfind.default['addXMLInfo']>[3];

export const APACHE = 'http://apache.org/dav/props/';

type Done<T> = dav.ReturnCallback<T>;

/**
 * An entry as the engine's resource. It answers at once where the base class would resolve the path and check
 * privileges and locks for every property, which takes most of the time of a listing.
 */
class EntryResource extends dav.Resource {
  readonly entry: Entry;

  constructor(entry: Entry) {
    super(ROOT, server.rootFileSystem(), context);
    this.entry = entry;
  }

  override type(done: Done<dav.ResourceType>): void {
    done(undefined, this.entry.kind === 'file' ? dav.ResourceType.File : dav.ResourceType.Directory);
  }

  override displayName(done: Done<string>): void {
    // The engine unescapes `&amp;` before it escapes, and passes on the two characters that XML cannot hold.
    done(undefined, this.entry.name.replaceAll('&', '&amp;').replace(/[\ufffe\uffff]/g, '\ufffd'));
  }

  override size(...[source, done]: [boolean | Done<number>, Done<number>?]): void {
    (done ?? (source as Done<number>))(undefined, this.entry.kind === 'file' ? this.entry.file.size : 0);
  }

  override mimeType(...[source, done]: [boolean | Done<string>, Done<string>?]): void {
    (done ?? (source as Done<string>))(undefined, this.entry.kind === 'file' ? typeOf(this.entry) : '');
  }

  override etag(done: Done<string>): void {
    done(undefined, this.entry.etag);
  }

  override lastModifiedDate(done: Done<number>): void {
    done(undefined, this.entry.modified);
  }

  override creationDate(done: Done<number>): void {
    done(undefined, this.entry.modified);
  }

  override availableLocks(done: Done<dav.LockKind[]>): void {
    done(undefined, []);
  }

  override listDeepLocks(done: unknown): void {
    (done as Done<object>)(undefined, {});
  }

  override propertyManager(done: Done<dav.IPropertyManager>): void {
    const { entry } = this;
    const properties: dav.PropertyBag = {};
    // davfs2 takes the executable bit from this property.
    if (entry.kind === 'file') {
      properties['A:executable'] = { value: entry.file.executable ? 'T' : 'F', attributes: { 'xmlns:A': APACHE } };
    }
    done(undefined, { getProperties: (give) => give(undefined, properties) } as dav.IPropertyManager);
  }
}

const ROOT = new dav.Path('/');
// Without a version it would look for its own package.json, which is not in the bundle.
const server = new dav.WebDAVServer({ version: '2', respondWithPaths: true });
const context = server.createExternalContext() as dav.HTTPRequestContext;
const propfind = server.methods.propfind as Propfind.default;
const NO_BODY = Buffer.alloc(0);

/** Properties as XML, and their names. `D:` is the prefix of `DAV:`, and `A:` of {@link APACHE}. */
export interface Properties {
  names: string[];
  xml: string;
}

/** The properties of an entry that `isWanted` accepts, with or without their values. */
export async function propertiesOf(
  entry: Entry,
  isWanted: (name: string) => boolean,
  values: boolean,
): Promise<Properties> {
  const prop = child(child(await responseFor(entry), 'D:propstat'), 'D:prop');
  prop.elements = prop.elements.filter(({ name }) => isWanted(name));
  for (const property of prop.elements) {
    if (!values || property.name === 'D:creationdate') property.elements = [];
    // The engine writes the time in UTC, and then the local zone's offset after it.
    if (values && property.name === 'D:creationdate')
      property.add(new Date(entry.modified).toISOString().replace('.000', ''));
  }
  return { names: prop.elements.map(({ name }) => name), xml: prop.toXML(false) };
}

function responseFor(entry: Entry): Promise<XmlElement> {
  return new Promise((add, reject) => {
    const multistatus = { add } as XmlElement;
    propfind.addXMLInfo(context, NO_BODY, new EntryResource(entry), multistatus, (error) => error && reject(error));
  });
}

function child(parent: XmlElement, name: string): XmlElement {
  return parent.elements.find((element) => element.name === name) as XmlElement;
}
