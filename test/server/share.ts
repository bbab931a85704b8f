// A served cache, and the means to ask it things exactly as written.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { chmodSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { connect } from 'node:net';
import { after } from 'node:test';
import { DOMParser, onWarningStopParsing } from '@xmldom/xmldom';
import { cacheSet } from '../helpers/store.ts';
import { createWorld, skillText } from '../helpers/world.ts';

/** Bytes that differ all along, the same in every run. */
export function noise(size, seed = '') {
  return createHash('shake256', { outputLength: size }).update(seed).digest();
}

export function sha256(content) {
  return createHash('sha256').update(content).digest('hex');
}

export const AWKWARD_NAMES = ['a b#c?.md', '100%.md', '%41.md', 'a&amp;b+c.md', `<"it's">.md`, '技能.md', 'café.md'];

export const PDF = {
  'SKILL.md': skillText('pdf'),
  'scripts/run.sh': { executable: '#!/bin/sh\necho ran\n' },
  empty: '',
  'medium.bin': noise(300_000),
  // Too large to be kept in memory.
  'large.bin': noise(3_000_000),
  ...Object.fromEntries(AWKWARD_NAMES.map((name) => [`odd #1/${name}`, `in ${name}`])),
};

/** Serves `skills` as one set. Without a test's context it lasts for the whole file. */
export async function startShare(t = { after }, { skills = { pdf: PDF }, args = [], env } = {}) {
  const world = createWorld(t);
  const cached = await cacheSet(world.home, skills);
  // A warning would break the log, which is JSON. With this, an older Node warns of all that a later one will.
  const server = await world.serve(args, { env: { NODE_PENDING_DEPRECATION: '1', ...env } });
  return { world, server, ...cached, ...clientOf(server.url, server.token) };
}

export function clientOf(url, ownToken) {
  const { hostname, port } = new URL(url);
  const target = url.startsWith('unix:')
    ? { socketPath: url.slice(5) }
    : { host: hostname.replace(/[[\]]/g, ''), port };

  /** Gives the response unread. A token of null sends none. */
  const open = (method, path, { token = ownToken, headers, body } = {}) =>
    new Promise((resolve, reject) => {
      const all = { ...(token && { authorization: `Bearer ${token}` }), ...headers };
      if (body !== undefined && !all['transfer-encoding']) all['content-length'] = Buffer.byteLength(body);
      request({ ...target, method, path, headers: all, agent: false }, resolve)
        .on('error', reject)
        .end(body);
    });
  const ask = async (...args) => {
    const response = await open(...args);
    const body = Buffer.concat(await response.toArray());
    return { status: response.statusCode, headers: response.headers, body, text: body.toString() };
  };
  const propfind = (path, depth, { headers, ...options } = {}) =>
    ask('PROPFIND', path, { ...options, headers: { depth, ...headers } });
  const describe = async (...args) => {
    const { status, text } = await propfind(...args);
    assert.equal(status, 207, text);
    return parseMultistatus(text);
  };
  return {
    open,
    ask,
    propfind,
    describe,
    get: (path, options) => ask('GET', path, options),
    /** The names in a folder. */
    list: async (path, options) =>
      (await describe(path, 1, options))
        .slice(1)
        .map(({ href }) => decodeURIComponent(href.split('/').findLast(Boolean))),
    dial: () => connect(target.socketPath ?? target).on('error', () => {}),
    /** Sends bytes that no client library would, and gives the status. */
    async raw(line, headers = [], body = '') {
      const socket = connect(target.socketPath ?? target);
      const head = [`${line} HTTP/1.1`, 'Host: localhost', `Authorization: Bearer ${ownToken}`, ...headers];
      socket.write(Buffer.concat([Buffer.from(`${head.join('\r\n')}\r\n\r\n`), Buffer.from(body)]));
      for await (const chunk of socket) return Number(chunk.toString().split(' ')[1]);
    },
  };
}

/** One `{ href, found, missing }` for each response. A property is `name` in `DAV:`, and otherwise `{namespace}name`. */
export function parseMultistatus(xml) {
  const document = new DOMParser({ onError: onWarningStopParsing }).parseFromString(xml, 'application/xml');
  const within = (parent, name) => [...parent.getElementsByTagNameNS('DAV:', name)];
  return within(document, 'response').map((response) => {
    const properties = (status) =>
      within(response, 'propstat')
        .filter((propstat) => within(propstat, 'status')[0].textContent.startsWith(`HTTP/1.1 ${status} `))
        .flatMap((propstat) => [...within(propstat, 'prop')[0].childNodes])
        .map(({ namespaceURI, localName, firstChild }) => [
          namespaceURI === 'DAV:' ? localName : `{${namespaceURI ?? ''}}${localName}`,
          firstChild?.localName ?? firstChild?.data ?? '',
        ]);
    const href = within(response, 'href')[0].textContent;
    return { href, found: Object.fromEntries(properties(200)), missing: properties(404).map(([name]) => name) };
  });
}

/** Changes a file of the cache in place, as a disk or a careless user might. */
export function overwrite(path, content) {
  chmodSync(path, 0o644);
  writeFileSync(path, content);
}

export function logOf(server) {
  return server.stderr.split('\n').slice(0, -1).map(JSON.parse);
}
