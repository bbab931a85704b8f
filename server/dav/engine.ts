// webdav-server renders the properties of a resource. A malformed request can crash it, so it never sees a request. We
// ask it about one resource that is located already, and for all properties, since it garbles the names in a body.
import { v2 as dav } from 'webdav-server';
import type Propfind from 'webdav-server/lib/server/v2/commands/Propfind.js';

type XmlElement = Parameters<Propfind.default['addXMLInfo']>[3];

export const APACHE = 'http://apache.org/dav/props/';

type Done<T> = dav.ReturnCallback<T>;

/** What the engine is told of a file, or without `file` of a folder. */
export interface Facts {
  name: string;
  modified: number;
  created: string;
  etag: string;
  file?: { size: number; type: string; executable: boolean };
}

/** Answers at once, where the base class would resolve the path and check privileges and locks for every property. */
class KnownResource extends dav.Resource {
  readonly facts: Facts;

  constructor(facts: Facts) {
    super('/', server.rootFileSystem(), context);
    this.facts = facts;
  }

  override type = (done: Done<dav.ResourceType>) =>
    done(undefined, this.facts.file ? dav.ResourceType.File : dav.ResourceType.Directory);
  override displayName = (done: Done<string>) => done(undefined, this.facts.name);
  override etag = (done: Done<string>) => done(undefined, this.facts.etag);
  override lastModifiedDate = (done: Done<number>) => done(undefined, this.facts.modified);
  override creationDate = this.lastModifiedDate;
  override size = (_source: unknown, done?: Done<number>) => done?.(undefined, this.facts.file?.size);
  override mimeType = (_source: unknown, done?: Done<string>) => done?.(undefined, this.facts.file?.type);
  override availableLocks = (done: Done<dav.LockKind[]>) => done(undefined, []);
  override listDeepLocks = (done: unknown) => (done as Done<object>)(undefined, {});
  override propertyManager = (done: Done<dav.IPropertyManager>) => {
    const { file } = this.facts;
    // davfs2 takes the executable bit from this property.
    const executable = { value: file?.executable ? 'T' : 'F', attributes: { 'xmlns:A': APACHE } };
    done(undefined, new dav.LocalPropertyManager({ properties: file ? { 'A:executable': executable } : {} }));
  };
}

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

/** The properties of a resource that `isWanted` accepts, with or without their values. */
export async function propertiesOf(
  facts: Facts,
  isWanted: (name: string) => boolean,
  values: boolean,
): Promise<Properties> {
  const prop = child(child(await responseFor(facts), 'D:propstat'), 'D:prop');
  prop.elements = prop.elements.filter(({ name }) => isWanted(name));
  for (const property of prop.elements) {
    if (!values || property.name === 'D:creationdate') property.elements = [];
    // The engine writes the time in UTC, and then the local zone's offset after it.
    if (values && property.name === 'D:creationdate') property.add(facts.created);
  }
  return { names: prop.elements.map(({ name }) => name), xml: prop.toXML(false) };
}

function responseFor(facts: Facts): Promise<XmlElement> {
  return new Promise((add, reject) => {
    const multistatus = { add } as XmlElement;
    propfind.addXMLInfo(context, NO_BODY, new KnownResource(facts), multistatus, (error) => error && reject(error));
  });
}

function child(parent: XmlElement, name: string): XmlElement {
  return parent.elements.find((element) => element.name === name) as XmlElement;
}
