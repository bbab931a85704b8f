import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { chmodSync, existsSync, readdirSync, readlinkSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse } from 'jsonc-parser';
import { readSettings, swapSettings } from '../../placer/claude/settings-file.ts';
import { createWorld, read, write } from '../helpers/world.ts';

const FILE = '.claude/settings.local.json';
const settingsIn = (worktree) => parse(read(worktree, FILE).replace('\ufeff', ''));

function entriesFor(world, { set, worktree }) {
  const folders = ['mnt', 'store/v1'].map((root) => join(world.home, root, 'sets', set.slice('sha256:'.length)));
  return {
    additionalDirectories: folders,
    deny: folders.map((folder) => `Edit(/${folder}/**)`),
    allow: [join(worktree, '.claude/skills'), ...folders].map((folder) => `Read(/${folder}/**)`),
  };
}

async function changeSet(world, project) {
  await world.ok(project, 'remove docx');
  world.commit(project);
  return world.json(project, 'place');
}

test('the grant names this set alone, under the mount point and the cache, and is hidden', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();

  const first = await world.json(project, 'place');
  assert.deepEqual(settingsIn(project).permissions, entriesFor(world, first));
  const second = await changeSet(world, project);
  assert.deepEqual(settingsIn(project).permissions, entriesFor(world, second));
  assert.equal(world.changes(project), '');

  await world.ok(project, 'place --agent pi');
  assert.ok(!existsSync(join(project, '.claude')));
});

for (const [how, text] of Object.entries({
  'on one line': '{"model":"x","permissions":{"allow":["Bash(ls)"],"deny":["Read(.env)"]}}',
  'with a hook of their own':
    '{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"true"}]}]},"model":"x","permissions":{"deny":["Read(.env)"]}}',
  'with a BOM, CRLF, tabs and a comment':
    '\ufeff{\r\n\t// mine\r\n\t"model": "x",\r\n\t"permissions": {\r\n\t\t"deny": ["Read(.env)"],\r\n\t}\r\n}\r\n',
})) {
  test(`settings saved ${how} are merged into, and come back byte for byte`, async (t) => {
    const world = createWorld(t);
    const { project } = await world.project();
    write(project, { [FILE]: text });
    chmodSync(join(project, FILE), 0o600);

    await world.ok(project, 'place');
    const { additionalDirectories, deny } = entriesFor(world, await changeSet(world, project));

    const { model, permissions } = settingsIn(project);
    assert.deepEqual(
      [model, permissions.additionalDirectories, permissions.deny],
      ['x', additionalDirectories, ['Read(.env)', ...deny]],
    );
    assert.equal(read(project, FILE).includes('// mine'), text.includes('// mine'));
    await world.ok(project, 'unplace');
    assert.equal(read(project, FILE), text);
    assert.equal(statSync(join(project, FILE)).mode & 0o777, 0o600);
  });
}

test('what Claude Code adds meanwhile is kept, and exactly our entries go', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  await world.ok(project, 'place');
  const { permissions, hooks } = settingsIn(project);
  const mine = { type: 'command', command: 'echo mine' };
  hooks.SessionStart[0].hooks.push(mine);
  write(project, {
    [FILE]: JSON.stringify({
      hooks,
      permissions: {
        ...permissions,
        allow: [...permissions.allow, 'Bash(ls)'],
        additionalDirectories: ['/mine', ...permissions.additionalDirectories],
      },
    }),
  });

  await world.ok(project, 'status');
  await changeSet(world, project);
  await world.ok(project, 'unplace');

  assert.deepEqual(settingsIn(project), {
    hooks: { SessionStart: [{ matcher: 'startup|resume|fork', hooks: [mine] }] },
    permissions: { allow: ['Bash(ls)'], additionalDirectories: ['/mine'] },
  });
});

const LEFT_ALONE = {
  tracked: (world, project) => world.commit(project, { [FILE]: '{}' }),
  linked: (world, project) => write(project, { [FILE]: { link: join(write(world.user, { s: '{}' }), 's') } }),
  malformed: (_, project) => write(project, { [FILE]: '{"permissions": ' }),
  'of the wrong shape': (_, project) => write(project, { [FILE]: '{"permissions": {"deny": "all"}}' }),
  'un-ignored': (world, project) => {
    world.commit(project, { '.claude/.gitignore': '!*.json\n' });
    write(project, { [FILE]: '{}' });
  },
};

for (const [what, setUp] of Object.entries(LEFT_ALONE)) {
  test(`a settings file that is ${what} is left alone, and the --add-dir is printed`, async (t) => {
    const world = createWorld(t);
    const { project } = await world.project();
    setUp(world, project);
    const before = [read(project, FILE), world.changes(project)];

    const { stderr } = await world.ok(project, 'place');

    assert.ok(stderr.includes(`--add-dir ${readlinkSync(join(project, '.claude/skills'))}`), stderr);
    assert.deepEqual([read(project, FILE), world.changes(project)], before);
  });
}

test('claude_grant: false takes the grant out, and says nothing', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  await world.ok(project, 'place');
  write(world.user, { '.config/skillmount/config.yaml': 'claude_grant: false\n' });

  assert.equal((await world.ok(project, 'place')).stderr, '');

  assert.ok(!existsSync(join(project, FILE)));
});

test("a record's copy that was tampered with cannot make place write outside the worktree", async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  await world.ok(project, 'place');
  const outside = write(world.path('outside'), { 'settings.local.json': 'mine' });
  const record = JSON.parse(read(project, '.git/skillmount/record.json'));
  const written = createHash('sha256').update('mine').digest('hex');
  record.owned.grants.push({ file: '../outside/settings.local.json', folders: ['/x'], written });
  write(project, { '.git/skillmount/record.json': JSON.stringify(record) });

  await world.ok(project, 'place');

  assert.equal(read(outside, 'settings.local.json'), 'mine');
});

test('a grant that was copied from another worktree is taken for ours, and goes', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  await world.ok(project, 'place');
  const job = write(world.worktree(project, 'job'), { [FILE]: read(project, FILE) });
  await changeSet(world, project);

  const placement = await world.json(job, 'place');

  assert.deepEqual(settingsIn(job).permissions, entriesFor(world, placement));
  assert.deepEqual(settingsIn(job).hooks, settingsIn(project).hooks);
  await world.ok(job, 'unplace');
  assert.ok(!existsSync(join(job, FILE)));
});

test('settings that a checkout overwrote while they were hidden are saved', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  const tracking = world.commit(world.worktree(project, 'other'), { [FILE]: '{"model": "theirs"}' });
  write(project, { [FILE]: '{"model": "mine"}' });
  await world.ok(project, 'place');
  world.git(project, 'checkout', '-q', tracking);

  const { stderr } = await world.ok(project, 'place');

  assert.equal(read(/saved as (.*)/.exec(stderr)[1]), '{"model": "mine"}');
  assert.equal(world.changes(project), '');
});

test("no copy of the user's settings can be read by others", async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  chmodSync(join(write(project, { [FILE]: '{"env": {"KEY": "sk-secret"}}' }), FILE), 0o600);

  await world.ok(project, 'place');

  const copies = readdirSync(world.dir, { recursive: true })
    .map((path) => world.path(path))
    .filter((path) => statSync(path).isFile() && read(path).includes('sk-secret'));
  assert.deepEqual([...new Set(copies.map((path) => statSync(path).mode & 0o777))], [0o600]);
});

test('settings that still hold the grant are not written', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  await world.ok(project, 'place');
  write(project, { [FILE]: JSON.stringify({ ...settingsIn(project), model: 'x' }) });
  const { ino, ctimeMs } = statSync(join(project, FILE));

  await world.ok(project, 'place');

  assert.deepEqual([statSync(join(project, FILE)).ino, statSync(join(project, FILE)).ctimeMs], [ino, ctimeMs]);
});

const SAVES = {
  'in place': writeFileSync,
  'by a rename': (path, text) => {
    writeFileSync(`${path}.new`, text);
    renameSync(`${path}.new`, path);
  },
};

for (const [how, save] of Object.entries(SAVES)) {
  test(`nothing is lost of the settings that the agent saves ${how} while place runs`, async (t) => {
    const world = createWorld(t);
    const { project } = await world.project();
    write(project, { [FILE]: '{"saves": []}' });
    let saves = 0;
    for (const command of ['place', 'unplace', 'place']) {
      const running = world.launch(project, command);
      while (running.child.exitCode === null) {
        const settings = settingsIn(project);
        save(join(project, FILE), JSON.stringify({ ...settings, saves: [...settings.saves, saves++] }));
        await sleep(saves % 10 === 0 ? 150 : 3);
      }
      assert.equal((await running.done).status, 0, running.stderr);
    }
    assert.deepEqual(settingsIn(project).saves, [...Array(saves).keys()]);
  });
}

test('a save between the reading and the writing of the settings is kept', async (t) => {
  const world = createWorld(t);
  const worktree = { root: write(world.path('project'), { [FILE]: '{}' }) };
  for (const [at, save] of Object.values(SAVES).entries()) {
    const snapshot = readSettings(worktree, FILE);
    save(join(worktree.root, FILE), `{"save": ${at}}`);
    assert.deepEqual([swapSettings(snapshot, 'ours'), read(worktree.root, FILE)], [false, `{"save": ${at}}`]);
  }
});
