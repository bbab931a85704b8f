import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { createServer } from 'node:http';
import { describe, test } from 'node:test';
import { listen } from '../helpers/git-servers.ts';
import { needs, tool } from '../helpers/needs.ts';
import { startRegistry } from '../helpers/registry.ts';
import { createTeam, digestIn } from '../helpers/team.ts';
import { eventually, ROOT, read, skillText, write } from '../helpers/world.ts';
import { clientOf, logOf, parseMultistatus } from './share.ts';

const CERTIFICATE = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost -addext subjectAltName=DNS:localhost`;

async function freePort(world) {
  const server = createServer();
  const host = await listen(world, server);
  server.close();
  return host.split(':')[1];
}

/** nginx with the manual's own configuration, in front of these shares. */
async function startProxy(world, port, shares) {
  const [, manual] = /```nginx\n([^`]*)```/.exec(read(ROOT, 'docs/guides/team.md'));
  const hosts = shares.map(({ url }) => new URL(url).host);
  const site = manual.replace(/10\.0\.0\.\d+:4918/g, () => hosts.shift()).replace('443', `127.0.0.1:${port}`);
  const folders = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((name) => `${name}_temp_path temp;`);
  spawnSync('openssl', CERTIFICATE.split(' '), { cwd: world.dir });
  write(world.dir, {
    'nginx.conf': `daemon off; pid nginx.pid; events {} http { access_log off; ${folders.join('')} ${site} }`,
  });
  world.start(tool('nginx'), ['-p', world.dir, '-c', world.path('nginx.conf'), '-e', 'stderr']);
  const curl = async (...args) => (await world.start('curl', ['-s', '--cacert', 'cert.pem', ...args]).done).stdout;
  await eventually(async () => (await curl(`https://localhost:${port}/tools/skills/-/health`)).includes('ok'));
  return curl;
}

describe('replicas', { concurrency: 2 }, () => {
  async function withOrigin(t) {
    const team = await createTeam(t);
    const secrets = { SKILLMOUNT_SECRETS: team.world.path('secrets') };
    const origin = await team.share(undefined, team.machine('origin', { ...team.withLogin, ...secrets }));
    // A replica gets the secret alone, so it can hear of a revocation only from the share behind it.
    const copy = { SKILLMOUNT_SECRETS: write(team.world.path('copy'), { token: origin.token }) };
    const replica = (...args) =>
      team.share(['--from', origin.url, ...args], team.machine(undefined, { ...copy, SKILLMOUNT_TOKEN: origin.token }));
    return { ...team, origin, replica };
  }

  test('keep the scopes, blocks and revocations of the share behind them, even once it is down', async (t) => {
    const { world, git, origin, ...team } = await withOrigin(t);
    const [red, blue] = [await team.project('r', 'red/skills --all'), await team.project('b', 'blue/skills --all')];
    const token = await origin.mint(`--name red --source ${git.host}/red`);
    const [first, second] = [await team.replica(), await team.replica()];
    const ours = (await world.json(red, 'place', first.job(token))).set.slice(7);
    const theirs = (await world.json(blue, 'place', first.job())).set.slice(7);
    const status = async (set, as) => (await second.ask(`/-/sets/${set}.tar`, as)).status;
    assert.deepEqual([await status(ours, token), await status(theirs, token), await status(theirs)], [200, 404, 200]);
    assert.equal(await status('0'.repeat(64)), 404);

    team.configure(origin.env, `blocked: [sha256:${digestIn(team.lockOf(blue), 'secret')}]`);
    await world.fails(blue, 'place', /secret is blocked/, first.job());
    const liar = await team.project('l', 'red/skills --all');
    team.rewrite(liar, digestIn(team.lockOf(liar), 'pdf'), '1'.repeat(64));
    await world.fails(liar, 'place', /^error: the share at \S+ fetched .* do not match/, first.job(token));
    await origin.mint('--revoke red');
    await eventually(async () => (await status(ours, token)) === 401);
    assert.equal(await status(theirs), 404);
    await origin.stop();
    await world.ok(red, 'place', first.job());
    await world.fails(blue, 'place', /secret is blocked/, first.job());
  });

  test('answer a miss after two attempts when the share behind them is down, and leave waiting to the client', async (t) => {
    const { world, ...team } = await createTeam(t);
    const red = await team.project('r', 'red/skills --all');
    const asked = [];
    const down = createServer((request, response) => {
      if (request.url === '/-/policy') return response.end('{}');
      asked.push(request.method);
      request.socket.destroy();
    });
    const { url, token } = await team.share(['--from', `http://${await listen(world, down)}`], team.machine());
    const { get, ask } = clientOf(url, token);
    assert.equal((await get(`/sets/${'0'.repeat(64)}/`)).status, 502);
    assert.equal((await ask('POST', '/-/sets', { body: team.lockOf(red) })).status, 502);
    assert.deepEqual(asked, ['GET', 'GET', 'POST', 'POST']);
  });

  test('read through to a registry, by lock and by digest', needs('docker-registry'), async (t) => {
    const { world, ...team } = await createTeam(t);
    const red = await team.project('r', 'red/skills --all');
    const author = team.machine('author', team.withLogin);
    const registry = await startRegistry(world);
    const { set } = await world.json(red, `export ${registry.url}`, { env: author });
    const replica = () => team.share(['--from', registry.url], team.machine());
    await world.ok(red, 'place --share-only', (await replica()).job());
    const { url, token } = await replica();
    assert.deepEqual(await clientOf(url, token).list(`/sets/${set.slice(7)}/`), ['docx', 'pdf']);
    const blue = await team.project('b', 'blue/skills --all');
    const advice = /lacks secret, and so does the registry .*\nhint: .*skillmount export/;
    await world.fails(blue, 'place --share-only', advice, (await replica()).job());
  });

  test(
    'behind nginx at a path, with TLS, serve every job while one is killed',
    needs('nginx', 'openssl', 'curl'),
    async (t) => {
      const { world, origin, ...team } = await withOrigin(t);
      const red = await team.project('r', 'red/skills --all');
      const port = await freePort(world);
      const url = `https://localhost:${port}/tools/skills`;
      const replicas = [await team.replica('--public-url', `${url}/`), await team.replica('--public-url', url)];
      const curl = await startProxy(world, port, replicas);
      const token = await origin.mint('--name ci');
      const through = { SKILLMOUNT_FROM: url, NODE_EXTRA_CA_CERTS: world.path('cert.pem') };
      const place = async (at) => {
        const worktree = world.worktree(red, `job-${at}`);
        const { set } = await world.json(worktree, 'place --share-only', origin.job(token, through));
        assert.equal(read(worktree, '.claude/skills/pdf/SKILL.md'), skillText('pdf'));
        return set.slice(7);
      };
      const set = await place('first');

      const listing = await curl('-u', `:${token}`, '-X', 'PROPFIND', '-H', 'Depth: 1', `${url}/sets/${set}/`);
      const hrefs = ['', 'docx/', 'pdf/'].map((name) => `/tools/skills/sets/${set}/${name}`);
      assert.deepEqual(
        parseMultistatus(listing).map(({ href }) => href),
        hrefs,
      );
      for (const path of ['/', `/-/sets/${set}/pdf`, `/sets/${set}/pdf/`, `/-/sets/${set}`]) {
        const page = await curl('-u', `:${token}`, url + path);
        assert.match(page, /href="\/tools\/skills\//);
        assert.doesNotMatch(page, /href="\/(?!tools\/skills\/)|http:\/\//);
      }
      assert.ok((await curl('-u', `:${token}`, `${url}/-/sets/${set}`)).includes(`place --from ${url}<`));

      const seen = logOf(replicas[0]).length;
      const jobs = Promise.all([0, 1, 2, 3, 4, 5].map(place));
      await Promise.race([jobs, eventually(() => logOf(replicas[0]).length > seen)]);
      await replicas[0].stop('SIGKILL');
      await jobs;
      await place('last');
    },
  );

  test(
    'that each pull for themselves serve a job whose requests reach both',
    needs('nginx', 'openssl', 'curl'),
    async (t) => {
      const { world, git, ...team } = await createTeam(t);
      const red = await team.project('r', 'red/skills --all');
      const port = await freePort(world);
      const url = `https://localhost:${port}/tools/skills`;
      const env = () => team.machine(undefined, { ...team.withLogin, SKILLMOUNT_SECRETS: world.path('secrets') });
      const replica = () => team.share(['--pull', git.host, '--public-url', url], env());
      const replicas = [await replica(), await replica()];
      await startProxy(world, port, replicas);
      const through = { SKILLMOUNT_FROM: url, NODE_EXTRA_CA_CERTS: world.path('cert.pem') };
      await world.ok(red, 'place --share-only', replicas[0].job(undefined, through));
      for (const each of replicas) assert.ok(logOf(each).some(({ msg }) => msg === 'pulled'));
    },
  );
});
