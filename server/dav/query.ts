import { DOMParser, type Element, onWarningStopParsing } from '@xmldom/xmldom';
import { Refusal } from '../reply.ts';

export interface PropertyName {
  namespace: string;
  name: string;
}

/** What a PROPFIND asks for: the `named` properties, and with `all` every other one too. */
export interface Query {
  all: boolean;
  values: boolean;
  named: PropertyName[];
}

/** Reads a PROPFIND body. An empty one asks for everything. */
export function parseQuery(body: Buffer): Query {
  const text = decodeXml(body).trim();
  if (text === '') return { all: true, values: true, named: [] };
  const root = parseXml(text);
  const part = (name: string) => childElements(root).find((child) => isDav(child, name));
  const [prop, allprop, propname] = [part('prop'), part('allprop'), part('propname')];
  if (!isDav(root, 'propfind') || [prop, allprop, propname].filter(Boolean).length !== 1) {
    throw new Refusal(400, 'the body must be a DAV:propfind with one of prop, allprop and propname');
  }
  const list = allprop ? part('include') : prop;
  const named = new Map<string, PropertyName>();
  for (const { namespaceURI, localName } of list ? childElements(list) : []) {
    const property = { namespace: namespaceURI ?? '', name: localName ?? '' };
    // A character reference can spell what XML forbids, and the answer repeats the namespace.
    if (/[\p{Cc}\p{Cs}\ufffe\uffff]/u.test(property.namespace)) throw malformed();
    named.set(`${property.name} ${property.namespace}`, property);
  }
  return { all: !prop, values: !propname, named: [...named.values()] };
}

/** XML comes as UTF-8, or as UTF-16 with a byte-order mark. */
function decodeXml(body: Buffer): string {
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[body.toString('hex', 0, 2)];
  return new TextDecoder(encoding).decode(body);
}

function parseXml(text: string): Element {
  try {
    const parser = new DOMParser({ onError: onWarningStopParsing, locator: false });
    const { doctype, documentElement } = parser.parseFromString(text, 'application/xml');
    if (documentElement && !doctype) return documentElement;
  } catch {
    // Refused below.
  }
  throw malformed();
}

function childElements(parent: Element): Element[] {
  return [...parent.childNodes].filter((node): node is Element => node.nodeType === node.ELEMENT_NODE);
}

function isDav(element: Element, name: string): boolean {
  return element.namespaceURI === 'DAV:' && element.localName === name;
}

function malformed(): Refusal {
  return new Refusal(400, 'the body is not well-formed XML, or has a DOCTYPE');
}
