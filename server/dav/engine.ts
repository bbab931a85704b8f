// webdav-server renders the properties of a resource. A malformed request can crash it, so it never sees a request. We
// ask it about one blank resource, and for all properties, since it garbles the names in a body.
import { v2 as dav } from 'webdav-server';
import type Propfind from 'webdav-server/lib/server/v2/commands/Propfind.js';

type XmlElement = Parameters<Propfind.default['addXMLInfo']>[3];

export const APACHE = 'http://apache.org/dav/props/';

type Done<T> = dav.ReturnCallback<T>;

/** What the engine is told of every resource. The real values are filled in afterwards. */
export const BLANK = {
  name: '%name%',
  etag: '%etag%',
  modified: Date.UTC(2000, 0),
  created: '%created%',
  size: Number.MAX_SAFE_INTEGER,
  type: '%type%',
};

export type Kind = 'folder' | 'file' | 'executable';

/** Answers at once, where the base class would resolve the path and check privileges and locks for every property. */
class BlankResource extends dav.Resource {
  readonly kind: Kind;

  constructor(kind: Kind) {
    super('/', server.rootFileSystem(), context);
    this.kind = kind;
  }

  override type = (done: Done<dav.ResourceType>) =>
    done(undefined, this.kind === 'folder' ? dav.ResourceType.Directory : dav.ResourceType.File);
  override displayName = (done: Done<string>) => done(undefined, BLANK.name);
  override etag = (done: Done<string>) => done(undefined, BLANK.etag);
  override lastModifiedDate = (done: Done<number>) => done(undefined, BLANK.modified);
  override creationDate = this.lastModifiedDate;
  override size = (_source: unknown, done?: Done<number>) => done?.(undefined, BLANK.size);
  override mimeType = (_source: unknown, done?: Done<string>) => done?.(undefined, BLANK.type);
  override availableLocks = (done: Done<dav.LockKind[]>) => done(undefined, []);
  override listDeepLocks = (done: unknown) => (done as Done<object>)(undefined, {});
  override propertyManager = (done: Done<dav.IPropertyManager>) => {
    // davfs2 takes the executable bit from this property.
    const executable = { value: this.kind === 'executable' ? 'T' : 'F', attributes: { 'xmlns:A': APACHE } };
    done(
      undefined,
      new dav.LocalPropertyManager({ properties: this.kind === 'folder' ? {} : { 'A:executable': executable } }),
    );
  };
}

// Without a version it would look for its own package.json, which is not in the bundle.
const server = new dav.WebDAVServer({ version: '2', respondWithPaths: true });
// This is all that rendering reads. The library's own context calls url.parse, which Node 24 warns of in the log.
const context = { server, headers: { contentLength: 0 }, fullUri: String } as unknown as dav.HTTPRequestContext;
const propfind = server.methods.propfind as Propfind.default;
const NO_BODY = Buffer.alloc(0);

/** The properties that `isWanted` accepts, as XML, and their names. `D:` is the prefix of `DAV:`, and `A:` of {@link APACHE}. */
export async function propertiesOf(kind: Kind, isWanted: (name: string) => boolean, values: boolean) {
  const response = await new Promise<XmlElement>((add, reject) => {
    const multistatus = { add } as XmlElement;
    propfind.addXMLInfo(context, NO_BODY, new BlankResource(kind), multistatus, (error) => error && reject(error));
  });
  const prop = child(child(response, 'D:propstat'), 'D:prop');
  prop.elements = prop.elements.filter(({ name }) => isWanted(name));
  for (const property of prop.elements) {
    if (!values || property.name === 'D:creationdate') property.elements = [];
    // The engine writes the time in UTC, and then the local zone's offset after it.
    if (values && property.name === 'D:creationdate') property.add(BLANK.created);
  }
  return { names: prop.elements.map(({ name }) => name), xml: prop.toXML(false) };
}

function child(parent: XmlElement, name: string): XmlElement {
  return parent.elements.find((element) => element.name === name) as XmlElement;
}
