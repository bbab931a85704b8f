import assert from 'node:assert/strict';
import { test } from 'node:test';
import { serve } from '../../library/index.ts';
import { createTeam } from '../helpers/team.ts';
import { eventually } from '../helpers/world.ts';

/** A team whose git server never answers for the sources under `silent`. */
async function withSilentSources(t) {
  const silent = [];
  const intercept = ({ url }) => url.startsWith('/silent') && silent.push(url);
  const team = await createTeam(t, { intercept });
  const lock = team.lockOf(await team.project('one', 'red/skills --skill pdf'));
  return { ...team, silent, lock, silentLock: (name) => lock.replace('red/skills', `silent/${name}`) };
}

test('a share works on 256 locks and 4 downloads at once, and still serves what it has', async (t) => {
  const { git, silent, lock, silentLock, ...team } = await withSilentSources(t);
  const share = await team.share(undefined, team.machine(undefined, { ...team.withLogin, SKILLMOUNT_TIMEOUT: '600' }));
  const { set } = await share.post(lock);
  const ask = async (name) => {
    const init = { method: 'POST', body: silentLock(name), headers: { prefer: 'wait=0' } };
    const response = await share.ask('/-/sets', undefined, init);
    await response.arrayBuffer();
    return response.status;
  };
  for (let at = 0; at < 256; at++) assert.equal(await ask(at), 202);
  assert.equal(await ask('one-more'), 503);
  assert.equal(await ask(0), 202, 'a lock that is under way may be asked for again');
  await eventually(() => silent.length >= 4);
  assert.equal((await share.ask(`/sets/${set.slice(7)}/pdf/SKILL.md`)).status, 200);
  assert.equal(silent.length, 4);
});

test('a share gives up on a download after 5 minutes', async (t) => {
  const { world, git, silent, silentLock } = await withSilentSources(t);
  const { setTimeout: real } = globalThis;
  const due = [];
  t.mock.method(globalThis, 'setTimeout', (action, ms, ...rest) => {
    if (ms === 5 * 60_000) due.push(action);
    return real(action, ms, ...rest);
  });
  const env = { ...world.env, SKILLMOUNT_TIMEOUT: '3600' };
  const share = await serve({ cwd: world.dir, env, listen: '127.0.0.1:0', auth: false, pull: [git.host] });
  world.onCleanup(() => share.close());
  const answer = fetch(`${share.url}/-/sets`, { method: 'POST', body: silentLock('a') });
  await eventually(() => silent.length > 0 && due.length > 0);
  for (const action of due) action();
  const response = await answer;
  assert.equal(response.status, 404);
  assert.match((await response.json()).error.message, /past a limit on size or time/);
});
