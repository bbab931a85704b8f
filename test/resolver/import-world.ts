// The sources from which other installers wrote the locks in test/fixtures/import, and what the import tests share.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { createServer } from 'node:http';
import { gzipSync } from 'node:zlib';
import { create } from 'tar';
import { BIN, ROOT, read, skills, skillText, write } from '../helpers/world.ts';

export const UPSTREAM = {
  ...skills('pdf', 'docx'),
  'skills/pdf/scripts/fill.sh': { executable: '#!/bin/sh\n' },
  'skills/pdf/forms.md': 'forms\n',
  'skills/pdf/Windows.md': 'one\r\ntwo\r\n',
  'skills/pdf/metadata.json': '{}\n',
  'skills/pdf/alias.md': { link: 'forms.md' },
  'skills/pdf/shared.md': { link: '../../shared.md' },
  'skills/review/SKILL.md': skillText('Code Review'),
  'shared.md': 'shared\n',
};

/** `pdf` as version 2 of the skills CLI copies it into `folder`. */
export function pdfCopy(folder, edits = {}) {
  const files = {
    'SKILL.md': skillText('pdf'),
    'scripts/fill.sh': { executable: '#!/bin/sh\n' },
    'forms.md': 'forms\n',
    'alias.md': 'forms\n',
    'Windows.md': 'one\r\ntwo\r\n',
    ...edits,
  };
  return Object.fromEntries(Object.entries(files).map(([path, value]) => [`${folder}/pdf/${path}`, value]));
}

export const fixture = (name) => read(ROOT, 'test/fixtures/import', name);

/** The skills CLI's lock with only these skills. */
export function skillsLock(...names) {
  const { skills: all } = JSON.parse(fixture('skills-lock.json'));
  return JSON.stringify({ version: 2, skills: Object.fromEntries(names.map((name) => [name, all[name]])) });
}

/** A site, a download and an npm registry in one. `files` may be changed while it runs. */
export async function serveWeb(world, port = 0) {
  const pack = (top, content) => {
    const cwd = write(
      world.path('packed'),
      Object.fromEntries(Object.entries(content).map(([path, text]) => [`${top}/${path}`, text])),
    );
    return gzipSync(create({ cwd, sync: true, portable: true }, [top]).read());
  };
  const files = {
    '/.well-known/skills/index.json': JSON.stringify({
      skills: [{ name: 'site', description: 'd', files: ['SKILL.md'] }],
    }),
    '/.well-known/skills/site/SKILL.md': skillText('site'),
    '/zipped.tar.gz': pack('zipped', { 'SKILL.md': skillText('zipped') }),
    '/kit.tgz': pack('package', skills('kit')),
  };
  const server = createServer(({ url }, response) => response.writeHead(files[url] ? 200 : 404).end(files[url]));
  await new Promise((resolve) => server.listen(port, '127.0.0.1', resolve));
  world.onCleanup(() => server.close());
  const url = `http://127.0.0.1:${server.address().port}`;
  const integrity = `sha512-${createHash('sha512').update(files['/kit.tgz']).digest('base64')}`;
  const versions = { '1.0.0': { dist: { tarball: `${url}/kit.tgz`, integrity } }, '2.0.0': {} };
  files['/kit'] = JSON.stringify({ 'dist-tags': { latest: '2.0.0' }, versions });
  write(world.user, { '.npmrc': `registry=${url}/\n` });
  return { url, files };
}

/** Runs the commands that `import` printed, as a user would paste them. */
export async function finish(world, cwd, stdout) {
  const script = [
    `skillmount() { "${process.execPath}" "${BIN}" "$@"; }`,
    ...stdout.slice(stdout.indexOf('run:\n')).match(/^ {2}.*/gm),
  ];
  const { status, stderr } = await world.start('sh', ['-ec', script.join('\n')], { cwd }).done;
  assert.equal(status, 0, stdout + stderr);
}
