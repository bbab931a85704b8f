import assert from 'node:assert/strict';
import { test } from 'node:test';
import { LONG, sized } from './rig.ts';
import { runTeam } from './team.ts';

const SIZE = sized({ jobs: 8, locks: 4, sources: 2, atOnce: 4 }, { jobs: 200, locks: 40, sources: 8, atOnce: 50 });

test('cold jobs get their sets from an empty share, with one fetch for each source and commit', async (t) => {
  const result = await runTeam(t, SIZE);
  t.diagnostic(JSON.stringify(result));
  assert.equal(result.fetches, SIZE.sources);
  if (LONG) assert.ok(result.megabytes < 300, `the share took ${result.megabytes} MB`);
});

test('nothing wrong is placed when the share is killed midway', async (t) => {
  const result = await runTeam(t, { ...SIZE, kill: true });
  t.diagnostic(JSON.stringify(result));
  assert.ok(result.fetches <= 2 * SIZE.sources);
});
