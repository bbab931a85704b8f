import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parseSettings } from '../../support/settings.ts';
import { createWorld, write } from '../helpers/world.ts';

const parse = (text) => parseSettings(Buffer.from(text), '/etc/sm/config.yaml', { HOME: '/home/me' });

test("paths start at the user's home or at the file, however the file was saved", () => {
  const text =
    '# Mine\nmount_point: ~/mnt\nskills_from: team\nclaude_grant: false\nworkspaces:\n  ~/app/:\n    skills_from: [/a, ../b]\n';
  for (const saved of [text, `\ufeff${text.replaceAll('\n', '\r\n')}`]) {
    assert.deepEqual(parse(saved), {
      mount_point: '/home/me/mnt',
      skills_from: ['/etc/sm/team'],
      claude_grant: false,
      workspaces: { '/home/me/app': { skills_from: ['/a', '/etc/b'] } },
    });
  }
});

test('an empty file, an empty value and a null are no setting', () => {
  for (const text of ['', '# Later\n', 'mount_point:\n', 'mount_point: ~\n', 'mount_point: null\n']) {
    assert.equal(parse(text).mount_point, undefined, text);
  }
});

test('a misspelt setting stops a command with the line and the likely key', async (t) => {
  const world = createWorld(t);
  write(world.user, { '.config/skillmount/config.yaml': 'version: 1\nskill_from: [a]\n' });
  await world.fails(
    world.repo('project'),
    'list',
    /config\.yaml:2: unknown key skill_from\nhint: did you mean skills_from/,
  );
});

test('settings that were saved as config.yml are pointed out', async (t) => {
  const world = createWorld(t);
  write(world.user, { '.config/skillmount/config.yml': 'claude_grant: false\n' });
  assert.match((await world.ok(world.dir, 'doctor')).stderr, /config\.yml is not read; rename it to config\.yaml/);
});
