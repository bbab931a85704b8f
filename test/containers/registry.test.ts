import assert from 'node:assert/strict';
import { cpSync, existsSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { needs } from '../helpers/needs.ts';
import { basicAuth, makeCertificate, startRegistry, tokenAuth } from '../helpers/registry.ts';
import { cacheSet } from '../helpers/store.ts';
import { createWorld, read, skillText, write } from '../helpers/world.ts';

const REGISTRY = needs('docker-registry', 'htpasswd', 'openssl', 'skopeo');
const SKILLS = {
  pdf: { 'SKILL.md': skillText('pdf'), 'run.sh': { executable: '#!/bin/sh\n' }, empty: '' },
  'pdf-twin': { 'SKILL.md': skillText('pdf'), 'run.sh': { executable: '#!/bin/sh\n' }, empty: '' },
  index: { 'SKILL.md': skillText('index'), [`${'表 long/'.repeat(20)}file`]: 'deep' },
};

async function setUp(t) {
  const world = createWorld(t);
  world.env.XDG_RUNTIME_DIR = world.path('run');
  const { set } = await cacheSet(world.home, SKILLS);
  let homes = 0;
  /** The options of a command on a machine with an empty cache. */
  const cold = (env) => ({ env: { SKILLMOUNT_HOME: world.path(`cold-${homes++}`), ...env } });
  const pulls = async (from, env) => {
    const options = cold(env);
    await world.ok(world.dir, ['fetch', '--set', set, '--from', from], options);
    assert.equal(read(options.env.SKILLMOUNT_HOME, 'store/v1/sets', set, 'pdf-twin/SKILL.md'), skillText('pdf'));
    await world.ok(world.dir, 'verify', options);
  };
  const logIn = (config, file = 'user/.docker/config.json') => write(world.dir, { [file]: JSON.stringify(config) });
  return { world, set, cold, pulls, logIn };
}

/** A project with a skill of its own, whose set is in a registry and whose source is gone. */
async function pushedProject(t) {
  const { world, cold } = await setUp(t);
  const { url } = await startRegistry(world);
  const { project, upstream } = await world.project();
  world.commit(project, { 'own/notes/SKILL.md': skillText('notes') });
  await world.ok(project, 'add ./own --all');
  world.commit(project);
  await world.ok(project, `export ${url}`);
  renameSync(upstream, `${upstream}.gone`);
  return { world, cold, url, project };
}

test('a pushed set is an image under its tag, is pushed once, and comes back verified', REGISTRY, async (t) => {
  const { world, set, cold, pulls } = await setUp(t);
  const { url, host, server } = await startRegistry(world);
  await world.fails(world.dir, `fetch --set ${set} --from ${url}`, /lacks the set/, cold());
  const { image } = await world.json(world.dir, `export --set ${set} ${url}`);
  await world.ok(world.dir, `export --set ${set} ${url}`);
  assert.equal(server.stdout.match(/"PUT /g).length, 3);
  assert.equal((await world.json(world.dir, `export --set ${set} --format oci image`)).image, image);
  await pulls(url);

  const tagged = (repository) => `docker://${host}/${repository}:sha256-${set}`;
  const skopeo = (...args) => world.start('skopeo', ['--insecure-policy', ...args]).done;
  assert.equal(JSON.parse((await skopeo('inspect', '--tls-verify=false', tagged('acme/skills'))).stdout).Digest, image);
  await skopeo('copy', '--src-tls-verify=false', '--dest-tls-verify=false', tagged('acme/skills'), tagged('mirror'));
  await pulls(`oci+http://${host}/mirror`);
});

test(
  'a project with a layer and a skill of its own finds its pins, also after it edits that skill',
  REGISTRY,
  async (t) => {
    const { world, cold, url, project } = await pushedProject(t);
    const layer = write(world.path('layer'), { 'mine/SKILL.md': skillText('mine') });
    for (const version of ['v1', 'v2']) {
      world.commit(project, { 'own/notes/SKILL.md': skillText('notes', version) });
      await world.ok(project, 'update notes');
      world.commit(project);
      const worktree = world.worktree(project, version);
      await world.ok(worktree, `place --from ${url} --skills-from ${layer}`, cold());
      assert.deepEqual(readdirSync(join(worktree, '.claude/skills')), ['docx', 'mine', 'notes', 'pdf']);
      assert.equal(read(worktree, '.claude/skills/notes/SKILL.md'), skillText('notes', version));
    }
  },
);

test("basic auth over TLS takes Docker's file, a credential helper or Podman's file", REGISTRY, async (t) => {
  const { world, set, cold, pulls, logIn } = await setUp(t);
  const tls = makeCertificate(world);
  const { url, host } = await startRegistry(world, { tls, auth: basicAuth(world, 'ci', 'pa:ss') });
  const push = `export --verbose --set ${set} ${url}`;
  await world.fails(world.dir, push, /NODE_EXTRA_CA_CERTS/);
  world.env.NODE_EXTRA_CA_CERTS = tls.certificate;
  await world.fails(world.dir, push, /needs credentials.*\nhint: run docker login 127/);
  const [right, wrong] = ['ci:pa:ss', 'ci:no'].map((login) => ({ auth: btoa(login) }));
  logIn({ auths: { [host]: wrong, [host.slice(0, -1)]: right } });
  await world.fails(world.dir, push, /refused the credentials from .*config.json/);
  write(world.user, {
    '.docker/config.json': `\ufeff{"auths":\r\n${JSON.stringify({ [`https://${host}/v1/`]: right })}}\r\n`,
  });
  assert.doesNotMatch((await world.ok(world.dir, push)).stderr, new RegExp(`pa:ss|${right.auth}`));

  const helper = `#!/bin/sh\n[ "$1 $(cat)" = "get ${host}" ] && echo '{"Username":"ci","Secret":"pa:ss"}'`;
  const PATH = `${write(world.path('bin'), { 'docker-credential-vault': { executable: helper } })}:${world.env.PATH}`;
  for (const config of [{ credsStore: 'vault' }, { credsStore: 'other', credHelpers: { [host]: 'vault' } }]) {
    logIn({ auths: { [host]: {} }, ...config });
    await pulls(url, { PATH });
  }
  await world.fails(world.dir, `fetch --set ${set} --from ${url}`, /docker-credential-vault is not on PATH/, cold());

  logIn({});
  logIn(
    { auths: { [host]: wrong, [`${host}/acme`]: right, [`${host}/acme/skill`]: wrong } },
    'run/containers/auth.json',
  );
  await pulls(url);
  write(world.user, { '.docker/config.json': '{' });
  await world.fails(world.dir, push, /config.json is not a valid file/);
});

test('the token flow serves a password, an identity token and an anonymous reader', REGISTRY, async (t) => {
  const { world, set, pulls, logIn } = await setUp(t);
  const rights = { 'ci:secret': ['pull', 'push'], refresh: ['pull', 'push'], anonymous: ['pull'] };
  const { url, host } = await startRegistry(world, { auth: await tokenAuth(world, rights) });
  const push = `export --set ${set} ${url}`;
  await world.fails(world.dir, push, /needs credentials.*\n.*who may push to/);
  for (const entry of [{ auth: btoa('ci:wrong') }, { identitytoken: 'stale' }]) {
    logIn({ auths: { [host]: entry } });
    await world.fails(world.dir, push, /refused the credentials/);
  }
  logIn({ auths: { [host]: { auth: btoa('ci:secret') } } });
  await world.ok(world.dir, push);
  logIn({ auths: { [host]: { identitytoken: 'refresh' } } });
  await world.ok(world.dir, `${push}/second`);
  logIn({});
  await pulls(url);
  await pulls(`${url}/second`);
});

test('a wrong address is refused before anything is sent or written', async (t) => {
  const { world, set } = await setUp(t);
  const cases = {
    'oci://127.0.0.1:1/skills:v1': /has a tag/,
    'oci://me:hunter2@127.0.0.1:1/skills': /holds credentials/,
    'oci://127.0.0.1:1': /is not oci:/,
    'oci://127.0.0.1:1/a/../b': /is not oci:/,
    '--format tar oci://127.0.0.1:1/skills': /only images/,
    '--format oci docker://127.0.0.1:1/skills': /no URL of that kind/,
    out: /has no format/,
  };
  for (const [target, message] of Object.entries(cases)) {
    const { stderr } = await world.fails(world.dir, `export --set ${set} ${target}`, message, { status: 2 });
    assert.doesNotMatch(stderr, /hunter2/);
  }
});

test('file:// takes a home, a copy of the cache, an exported folder and an exported image', async (t) => {
  const { world, set, cold, pulls } = await setUp(t);
  const url = (name) => pathToFileURL(world.path(name)).href;
  for (const area of ['index', 'skills'])
    cpSync(join(world.store, area), world.path('a copy', area), { recursive: true });
  for (const format of ['dir', 'oci', 'tar'])
    await world.ok(world.dir, `export --set ${set} --format ${format} ${format}`);
  for (const name of ['home', 'a copy', 'dir', 'oci']) await pulls(url(name));

  const fails = (name, message, options = cold()) =>
    world.fails(world.dir, `fetch --set ${set} --from ${url(name)}`, message, options);
  await fails('tar', /is not a folder/);
  write(world.path('dir'), { 'pdf/SKILL.md': 'edited' });
  await fails('dir', /lacks the set/);
  const skill = readdirSync(world.path('a copy/skills')).at(-1);
  await world.start('chmod', ['-R', 'u+w', 'a copy']).done;
  write(world.path('a copy/skills', skill), { 'SKILL.md': 'edited' });
  const options = cold();
  await fails('a copy', /wrong bytes for \w+(-twin)?\/SKILL.md/, options);
  assert.deepEqual(readdirSync(join(options.env.SKILLMOUNT_HOME, 'store/v1/skills')), []);
});

test('what an older exported folder lacks comes from its source', async (t) => {
  const { world, cold } = await setUp(t);
  const { project, upstream } = await world.project();
  await world.ok(project, 'export --format dir ../old');
  write(world.path('old'), { 'pdf/SKILL.md': skillText('pdf', 'v0') });
  const from = `--from ${pathToFileURL(world.path('old'))}`;
  const { stderr } = await world.ok(world.worktree(project, 'first'), `place --verbose ${from}`, cold());
  assert.match(stderr, /asking the source for pdf$/m);
  assert.equal(read(world.dir, 'first/.claude/skills/pdf/SKILL.md'), skillText('pdf'));
  renameSync(upstream, `${upstream}.gone`);
  await world.fails(world.worktree(project, 'second'), `place ${from}`, /lacks pdf/, cold());
  assert.ok(!existsSync(world.path('second/.claude/skills')));
});

test('a share that reads through to a registry serves a project that has a skill of its own', REGISTRY, async (t) => {
  const { world, cold, url, project } = await pushedProject(t);
  const replica = await world.serve(['--from', url], cold());
  const worktree = world.worktree(project, 'job');
  await world.ok(worktree, `place --share-only --from ${replica.url}`, cold({ SKILLMOUNT_TOKEN: replica.token }));
  assert.deepEqual(readdirSync(join(worktree, '.claude/skills')), ['docx', 'notes', 'pdf']);
});
