// Mounts of a cache that is not the placing user's own: another machine's share, or another user's.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { createMachine, METHOD_NEEDS } from '../helpers/mounts.ts';
import { needs, tool } from '../helpers/needs.ts';
import { cacheSet } from '../helpers/store.ts';
import { BIN, eventually, read, skills, skillText, write } from '../helpers/world.ts';

const MAKE_CERTIFICATE = `openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem \
  -subj /CN=localhost -addext subjectAltName=DNS:localhost,IP:127.0.0.1`;

/** The user `daemon`. davfs2 admits only users who have an account. */
const GUEST = 1;

describe('a remote share', { ...needs(...METHOD_NEEDS.all), concurrency: 2 }, () => {
  async function withRemote(t, serveArgs = () => []) {
    const machine = await createMachine(t);
    const remote = { env: { SKILLMOUNT_HOME: machine.world.path('remote') } };
    const { url, token } = await machine.world.serve(await serveArgs(machine), remote);
    return { machine, world: machine.world, remote, url, token };
  }

  test('is refused while it lacks a set that is placed here, or its token is wrong', async (t) => {
    const { machine, world, remote, url, token } = await withRemote(t);
    const { project } = await world.project(skills('pdf'));
    const { set } = await world.json(project, 'place');
    const mount = `mount --method davfs2 --url ${url}`;
    await machine.fails(mount, /needs a token\nhint: set SKILLMOUNT_TOKEN/);
    await machine.fails(mount, /refuses the token/, { env: { SKILLMOUNT_TOKEN: 'wrong' } });
    await machine.fails(mount, new RegExp(`lacks ${set}.*project`), { env: { SKILLMOUNT_TOKEN: token } });
    assert.deepEqual(machine.mounts(), []);

    await world.ok(project, 'fetch', remote);
    assert.equal((await machine.json(mount, { env: { SKILLMOUNT_TOKEN: token } })).local, false);
    await world.ok(project, 'status');
    assert.deepEqual(await machine.json('mount'), {
      mountPoint: machine.mountPoint,
      method: 'davfs2',
      url,
      local: false,
      changed: false,
    });
  });

  test('serves place with no fetch, and unmount names the links that it strands', async (t) => {
    const { machine, world, url, token, remote } = await withRemote(t);
    world.upstream('acme/skills', skills('pdf'));
    const project = world.repo('project');
    await world.ok(project, 'add acme/skills --all', remote);
    world.commit(project);
    await world.ok(project, 'fetch', remote);
    const { stdout } = await machine.ok(`mount --method rclone --url ${url.replace('//', `//:${token}@`)}`);
    assert.ok(!`${stdout}${machine.mounts()}`.includes(token));

    await world.ok(project, 'place');
    assert.equal(await machine.out('cat project/.claude/skills/pdf/SKILL.md'), skillText('pdf'));
    if (tool('bwrap')) await world.ok(project, ['exec', '--', process.execPath, BIN, 'status']);
    assert.match((await machine.ok('unmount')).stderr, /the cache lacks the skills of .*project; run skillmount place/);
    assert.match(String(await machine.processes()), / serve /);
  });

  test("is found by its catalogue's address, and says when it does not speak TLS", async (t) => {
    const { machine, url, token, remote } = await withRemote(t);
    const { set } = await cacheSet(remote.env.SKILLMOUNT_HOME, { pdf: { 'SKILL.md': skillText('pdf') } });
    const fetch = `fetch --set ${set} --from`;
    await machine.fails(`${fetch} ${url.replace('http', 'https')}`, /does not speak TLS\nhint: write http:/);
    await machine.ok(`${fetch} ${url}/-/`, { env: { SKILLMOUNT_TOKEN: token } });
  });

  for (const method of ['davfs2', 'rclone']) {
    test(`is mounted by ${method} over TLS with a set token, past any proxy`, needs('openssl'), async (t) => {
      const { machine, world, url, remote } = await withRemote(t, async ({ out }) => {
        await out(MAKE_CERTIFICATE);
        return ['--tls-cert', 'cert.pem', '--tls-key', 'key.pem'];
      });
      const { set } = await cacheSet(remote.env.SKILLMOUNT_HOME, { pdf: { 'SKILL.md': skillText('pdf') } });
      await cacheSet(remote.env.SKILLMOUNT_HOME, { secret: { 'SKILL.md': skillText('secret') } });
      const { token } = await machine.json(`token --set ${set}`, remote);
      const env = {
        SKILLMOUNT_TOKEN: token,
        NODE_EXTRA_CA_CERTS: world.path('cert.pem'),
        https_proxy: 'http://127.0.0.1:1',
      };
      for (const args of [
        `mount --method ${method} --url ${url}`,
        `mount --method ${method}`,
        `fetch --set ${'0'.repeat(64)} --from ${url}`,
      ]) {
        await machine.fails(args, /self.signed certificate\nhint: set NODE_EXTRA_CA_CERTS/, remote);
      }
      assert.match((await machine.ok('doctor', remote)).stdout, /NODE_EXTRA_CA_CERTS/);
      await machine.ok(`mount --method ${method} --url ${url}`, { env });
      const shown = await machine.out('cd "$1/sets" && ls && cat */*/SKILL.md', machine.mountPoint);
      assert.equal(shown, `${set}\n${skillText('pdf')}`);
      assert.equal((await machine.json('mount')).changed, false, 'the certificate is remembered');
      await machine.ok('doctor');
    });
  }
});

test(
  'a TLS share that has stopped is not replaced by a plain one',
  needs(...METHOD_NEEDS.rclone, 'openssl'),
  async (t) => {
    const machine = await createMachine(t);
    await machine.out(MAKE_CERTIFICATE);
    const serve = async () => {
      const running = machine.world.launch(machine.world.dir, 'serve --tls-cert cert.pem --tls-key key.pem');
      await eventually(() => running.stdout.includes('https://'));
    };
    await serve();
    await machine.ok('mount --method rclone', { env: { NODE_EXTRA_CA_CERTS: 'cert.pem' } });
    await machine.signal(/^\d+ \S*node .* serve /, 'TERM');

    assert.match((await machine.run('doctor')).stdout, /is dead[\s\S]*bring the share back/);
    await machine.fails('mount', /start it again with its --tls-cert/);

    await serve();
    assert.equal((await machine.json('mount')).url, 'https://127.0.0.1:4918');
  },
);

for (const method of ['bind', 'davfs2']) {
  test(
    `two users share a cache through a common mount point (${method})`,
    needs(...METHOD_NEEDS[method], 'sudo'),
    async (t) => {
      const machine = await createMachine(t);
      const { world } = machine;
      write(world.user, { '.config/skillmount/config.yaml': `mount_point: ${world.path('common skills/mnt')}\n` });
      const { project } = await world.project(skills('pdf'));
      await world.ok(project, 'fetch');
      world.git(world.dir, 'clone', '-q', project, 'guest/project');
      write(world.path('guest'), {
        '.config/skillmount/config.yaml': read(world.user, '.config/skillmount/config.yaml'),
      });
      const owner = await machine.user();
      await machine.out(`chown -R ${GUEST} guest && rm -r github`);
      const clone = world.path('guest/project');
      const guest = { as: GUEST, env: { HOME: world.path('guest'), SKILLMOUNT_HOME: world.path('guest/home') } };

      await owner.ok(`mount --method ${method}`);
      await world.ok(clone, 'place', guest);
      assert.equal(await machine.session(GUEST).out('cat "$1"/.claude/skills/pdf/SKILL.md', clone), skillText('pdf'));
      assert.ok(!existsSync(join(guest.env.SKILLMOUNT_HOME, 'token')));
      await world.fails(clone, 'unmount', /did not make/, guest);

      if (tool('bwrap')) {
        const env = {
          HOME: world.path('root'),
          SKILLMOUNT_HOME: world.path('root/home'),
          SKILLMOUNT_MOUNT_POINT: world.path('common skills/mnt'),
        };
        await machine.out('cp -r project root-project');
        const { stdout } = await world.ok(world.path('root-project'), 'exec -- cat .claude/skills/pdf/SKILL.md', {
          env,
        });
        assert.equal(stdout, skillText('pdf'));
      }

      await owner.ok('unmount');
      await world.fails(clone, 'place', /have that cache's owner run skillmount mount/, guest);
      await world.fails(clone, 'mount', /would hide/, guest);
    },
  );
}
