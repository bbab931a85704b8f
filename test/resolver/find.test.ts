import assert from 'node:assert/strict';
import { createServer } from 'node:http';
import { test } from 'node:test';
import { forever, listen } from '../helpers/git-servers.ts';
import { createWorld } from '../helpers/world.ts';
import { names, setUp } from './pinned.ts';

/** Options for a run against a stand-in for the directory. */
async function directory(world, handler, env) {
  return { env: { SKILLS_API_URL: `http://${await listen(world, createServer(handler))}/`, ...env } };
}

const answering = (skills) => (_, response) => response.end(JSON.stringify({ skills }));

test('each hit comes with the add line that pins it', async (t) => {
  const { world, project } = setUp(t);
  let asked;
  const options = await directory(world, (request, response) => {
    asked = request.url;
    answering([{ id: 'acme/skills/pdf', name: 'PDF', source: 'acme/skills', installs: 12 }])(request, response);
  });
  const { stdout } = await world.ok(world.dir, 'find pdf c++&', options);
  assert.equal(asked, '/api/search?q=pdf+c%2B%2B%26&limit=20');
  assert.equal(stdout, 'PDF  acme/skills  12 installs\n  skillmount add acme/skills --skill pdf\n');
  await world.ok(project, /skillmount (.*)/.exec(stdout)[1]);
  assert.deepEqual(names(project), ['pdf']);
});

test('no hit is said so', async (t) => {
  const world = createWorld(t);
  assert.equal(
    (await world.ok(world.dir, 'find x', await directory(world, answering([])))).stdout,
    'No skills match.\n',
  );
});

test("the directory's words never become more than a remote source and a name", async (t) => {
  const world = createWorld(t);
  const hits = [
    { name: 'a; rm -rf ~\x1b[2J', source: 'acme/skills' },
    { name: 'b', source: 'host:$(reboot)' },
    ...['/etc', '--help', 'example.com', null].map((source) => ({ name: 'c', source })),
  ];
  const options = await directory(world, answering(hits));
  assert.deepEqual(
    (await world.json(world.dir, 'find x', options)).skills.map(({ command }) => command),
    [
      'skillmount add acme/skills --skill a-rm-rf-2j',
      "skillmount add 'host:$(reboot)' --skill b",
      ...Array(4).fill(null),
    ],
  );
  assert.doesNotMatch((await world.ok(world.dir, 'find x', options)).stdout, /[^\n -~]/);
});

test('a failure is reported as one, never as no results', async (t) => {
  const world = createWorld(t);
  const failures = [
    [(_, response) => response.writeHead(503).end('{"skills":[]}'), /status 503/],
    [(_, response) => response.end('<html>'), /not JSON/],
    [(_, response) => response.end('{"error":"busy"}'), /not a list of skills/],
    [answering([{ source: 'acme/skills' }]), /not a list of skills/],
    [(request) => request.socket.destroy(), /failed: other side closed/],
    [(_, response) => forever(response, ' '.repeat(65_536)), /past the limit of 1 MiB a search reply/],
    [() => {}, /timed out after 1 s/],
    [(_, response) => response.write('{"skills":['), /timed out after 1 s/],
  ];
  const runs = failures.map(async ([handler, message]) => {
    const options = await directory(world, handler, /timed out/.test(message.source) && { SKILLMOUNT_TIMEOUT: '1' });
    assert.equal((await world.fails(world.dir, 'find x', message, options)).stdout, '');
  });
  await Promise.all(runs);
});

test('a hit names github.com where GH_HOST would send owner/repo elsewhere', async (t) => {
  const world = createWorld(t);
  const options = await directory(world, answering([{ name: 'pdf', source: 'acme/skills' }]), { GH_HOST: 'a.example' });
  assert.match(
    (await world.ok(world.dir, 'find pdf', options)).stdout,
    /skillmount add github.com\/acme\/skills --skill/,
  );
});
