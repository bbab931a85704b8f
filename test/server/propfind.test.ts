import assert from 'node:assert/strict';
import { test } from 'node:test';
import { write } from '../helpers/world.ts';
import { AWKWARD_NAMES, PDF, sha256, startShare } from './share.ts';

const EXECUTABLE = '{http://apache.org/dav/props/}executable';
const many = Object.fromEntries(Array.from({ length: 1100 }, (_, at) => [`file-${at}.md`, 'x'.repeat(at)]));
const { ask, propfind, describe, list, set, digests, world } = await startShare(undefined, {
  skills: { pdf: PDF, many },
  env: { TZ: 'Asia/Kolkata' },
});
const pdf = `/sets/${set}/pdf`;
const asking = (inner) => ({ body: `<propfind xmlns="DAV:">${inner}</propfind>` });

test('OPTIONS offers class 1 and no method that writes', async () => {
  for (const path of ['/', '*', pdf]) {
    const { status, headers } = await ask('OPTIONS', path);
    assert.deepEqual([status, headers.dav, headers.allow], [200, '1', 'OPTIONS, GET, HEAD, PROPFIND']);
  }
});

test('every folder from the root down lists its children', async () => {
  assert.deepEqual(await list('/'), ['index', 'sets', 'skills']);
  assert.deepEqual(await list('/sets/'), [set]);
  assert.deepEqual(await list('/skills/'), Object.values(digests).sort());
  assert.deepEqual(await list('/index/'), [set, ...Object.values(digests)].sort());
  assert.deepEqual(await list(`/sets/${set}/`), ['many', 'pdf']);
  const names = ['SKILL.md', 'empty', 'large.bin', 'medium.bin', 'odd #1', 'scripts'];
  assert.deepEqual(await list(`${pdf}/`), names);
  assert.deepEqual(await list(`/skills/${digests.pdf}/`), names);
});

test('an empty body and allprop give every property, with times in UTC whatever the zone', async () => {
  const [file] = await describe(`${pdf}/scripts/run.sh`, 0);
  const { getlastmodified, creationdate, ...rest } = file.found;
  assert.deepEqual(rest, {
    displayname: 'run.sh',
    getcontentlength: '19',
    getcontenttype: 'text/plain; charset=utf-8',
    getetag: `"${sha256('#!/bin/sh\necho ran\n')}"`,
    lockdiscovery: '',
    resourcetype: '',
    supportedlock: '',
    [EXECUTABLE]: 'T',
  });
  assert.equal(Date.parse(creationdate), Date.parse(getlastmodified));
  assert.deepEqual(await describe(`${pdf}/scripts/run.sh`, 0, asking('<allprop/>')), [file]);
  const { headers } = await ask('HEAD', `${pdf}/scripts/run.sh`);
  assert.deepEqual([headers.etag, headers['last-modified']], [rest.getetag, getlastmodified]);
  assert.equal((await describe(`${pdf}/SKILL.md`, 0))[0].found[EXECUTABLE], 'F');
});

test('propname gives the same names with no values', async () => {
  const [{ found }] = await describe(`${pdf}/SKILL.md`, 0);
  const [names] = await describe(`${pdf}/SKILL.md`, 0, asking('<propname/>'));
  assert.deepEqual(names.found, Object.fromEntries(Object.keys(found).map((name) => [name, ''])));
});

test('a prop body means the same in any spelling, encoding and framing', async () => {
  const plain =
    '<propfind xmlns="DAV:"><prop><getcontentlength/><executable xmlns="http://apache.org/dav/props/"/></prop></propfind>';
  const prefixed = `<?xml version="1.0"?>\r\n<!-- c -->\r\n<A:propfind xmlns:A="DAV:" xmlns:D="http://apache.org/dav/props/">\r\n <A:prop> <x:getcontentlength xmlns:x="DAV:"></x:getcontentlength> <D:executable/><D:executable/> </A:prop><extension/></A:propfind>\r\n`;
  const utf16 = Buffer.from(`\ufeff${plain}`, 'utf16le');
  for (const body of [plain, prefixed, `\ufeff${prefixed}`, utf16, Buffer.from(utf16).swap16()]) {
    for (const headers of [{}, { 'transfer-encoding': 'chunked' }]) {
      const [{ found, missing }] = await describe(`${pdf}/empty`, 0, { body, headers });
      assert.deepEqual([found, missing], [{ getcontentlength: '0', [EXECUTABLE]: 'F' }, []]);
    }
  }
});

test('unknown properties are missing under their own namespace', async () => {
  const props = `<quota/><a xmlns="http://x.test/ns/"/><b xmlns="urn:x:&amp;&quot;&lt;"/><c xmlns=""/><D:getetag xmlns:D="%name%"/><xml:lang/><getcontentlength/>`;
  const unknown = [
    'quota',
    '{http://x.test/ns/}a',
    '{urn:x:&"<}b',
    '{}c',
    '{%name%}getetag',
    '{http://www.w3.org/XML/1998/namespace}lang',
  ];
  const [folder, file] = await describe(`${pdf}/scripts`, 1, asking(`<prop>${props}</prop>`));
  assert.deepEqual([folder.found, folder.missing], [{}, [...unknown, 'getcontentlength']]);
  assert.deepEqual([file.found, file.missing], [{ getcontentlength: '19' }, unknown]);
  const [included] = await describe(pdf, 0, asking('<allprop/><include><quota/><getetag/></include>'));
  assert.deepEqual([included.found.resourcetype, included.missing], ['collection', ['quota']]);
});

test('Depth infinity, which no Depth also means, is refused for a folder', async () => {
  for (const response of [
    await propfind(pdf, 'infinity'),
    await propfind(pdf, 'Infinity'),
    await ask('PROPFIND', pdf),
  ]) {
    assert.equal(response.status, 403);
    assert.match(response.text, /<D:error xmlns:D="DAV:"><D:propfind-finite-depth\/>/);
  }
  assert.equal((await ask('PROPFIND', `${pdf}/SKILL.md`)).status, 207);
  assert.equal((await propfind(pdf, 2)).status, 400);
});

test('a body that is not a well-formed propfind is a 400', async () => {
  const bodies = [
    '<propfind xmlns="DAV:"><prop>',
    '<propfind xmlns="DAV:"><prop></porp></propfind>',
    '<propfind><allprop/></propfind>',
    '<D:propfind><D:allprop/></D:propfind>',
    '<propfind xmlns="DAV:"/>',
    '<propfind xmlns="DAV:"><allprop/><propname/></propfind>',
    '<propfind xmlns="DAV:"><prop><a xmlns="&#1;"/></prop></propfind>',
    '<propfind xmlns="DAV:"><prop><x:a xmlns:x=""/></prop></propfind>',
    '<!DOCTYPE p [<!ENTITY a "aaaa">]><propfind xmlns="DAV:"><allprop/></propfind>',
    '{"propfind":{}}',
  ];
  for (const body of bodies) assert.equal((await propfind(pdf, 0, { body })).status, 400, body);
});

test('a folder is the same with and without its slash, and a file has none', async () => {
  const entries = await describe(`${pdf}/scripts`, 1);
  assert.deepEqual(
    entries.map(({ href }) => href),
    [`${pdf}/scripts/`, `${pdf}/scripts/run.sh`],
  );
  assert.deepEqual(await describe(`${pdf}/scripts/`, 1), entries);
  assert.equal((await ask('GET', `${pdf}/scripts`)).status, 200);
  assert.equal((await propfind(`${pdf}/SKILL.md/`, 0)).status, 404);
});

test('awkward names come out right in hrefs and display names', async () => {
  const [, ...files] = await describe(`${pdf}/odd%20%231`, 1);
  assert.deepEqual(files.map(({ found }) => found.displayname).sort(), AWKWARD_NAMES.toSorted());
  for (const { href, found } of files) assert.equal((await ask('GET', href)).text, `in ${found.displayname}`);
});

test('a name is found in NFD, and answered as it was asked', async () => {
  const path = `${pdf}/odd%20%231/cafe%CC%81.md`;
  assert.equal((await describe(path, 0))[0].href, path);
  assert.equal((await ask('GET', path)).text, 'in café.md');
});

test('a large folder is listed whole, also when the answer is too large to keep', async () => {
  const [, ...files] = await describe(`/sets/${set}/many`, 1);
  assert.deepEqual(
    Object.fromEntries(files.map(({ found }) => [found.displayname, 'x'.repeat(found.getcontentlength)])),
    many,
  );
  const long = await propfind(`/sets/${set}/many`, 1, asking(`<prop><a xmlns="${'n'.repeat(15_000)}"/></prop>`));
  assert.equal(long.headers['transfer-encoding'], 'chunked');
  assert.equal(long.text.split('</D:response>').length, 1102);
  assert.match(long.text.slice(-20), /<\/D:multistatus>/);
});

test('a file that the index does not name is neither listed nor served', async () => {
  write(world.store, { stray: 'x', 'sets/notes.txt': 'x' });
  assert.deepEqual(await list('/sets'), [set]);
  for (const path of ['/stray', '/sets/notes.txt']) assert.equal((await ask('GET', path)).status, 404);
});
