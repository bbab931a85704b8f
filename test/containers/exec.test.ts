import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { describe, test } from 'node:test';
import { place } from '../../library/index.ts';
import { shellCommand } from '../../support/text.ts';
import { mountNamespace } from '../helpers/mounts.ts';
import { needs, tool } from '../helpers/needs.ts';
import { cacheSet } from '../helpers/store.ts';
import { BIN, createWorld, eventually, NODE_PREFIX, skills, skillText, write } from '../helpers/world.ts';

const SKILLMOUNT = shellCommand([process.execPath, BIN]);
/** Fails the script, by name, if a command succeeds. */
const CANNOT = 'cannot() { if (eval "$1") >/dev/null 2>&1; then echo "could: $1"; exit 1; fi; }\n';

async function setUp(t) {
  const world = createWorld(t);
  const { project, upstream } = await world.project();
  const args = (script, flags = []) => ['exec', ...flags, '--', 'sh', '-ec', CANNOT + script];
  return { world, project, upstream, args, sh: (script, options) => world.ok(project, args(script), options) };
}

describe('exec', needs('bwrap', 'namespaces'), () => {
  test('the command reads its skills and writes its worktree, but cannot write the set by any path', async (t) => {
    const { world, project, sh } = await setUp(t);
    const set = (await world.json(project, 'place')).set.slice(7);
    const paths = ['.claude/skills', `${world.home}/mnt/sets/${set}`, `${world.store}/sets/${set}`];
    await sh(`
      for set in ${paths.join(' ')}; do
        grep -q 'About pdf' $set/pdf/SKILL.md
        cannot "chmod u+w $set/pdf/SKILL.md"
        cannot "echo x >> $set/pdf/SKILL.md"
        cannot "mkdir $set/new"
        cannot "ln $set/pdf/SKILL.md alias"
        cannot "mount -o remount,rw,bind $set/"
        cannot "unshare -Urm mount -o remount,rw,bind $set/"
      done
      cannot "unshare -Urm umount -l ${world.home}"
      cannot "touch ${world.home}/new"
      cannot "mv ${world.home} ${world.home}.away"
      echo work > done.txt && git add -A && git commit -qm work
      ${SKILLMOUNT} place && ${SKILLMOUNT} status`);
    assert.equal(world.git(project, 'show', '--name-only', '--format='), 'done.txt');
    await world.ok(project, 'status');
  });

  test('the token, other sets, the disks and the kernel settings are out of reach', async (t) => {
    const { world, sh } = await setUp(t);
    await cacheSet(world.home, { other: { 'SKILL.md': skillText('other') } });
    const socket = world.path('share.sock');
    const { token } = await world.serve(['--listen', socket]);
    await (await world.serve()).stop();
    const { stdout } = await sh(
      `cannot "cat /proc/${process.pid}/root${world.home}/token"
      cannot "cat /proc/$PPID/environ"
      cannot "test -S ${socket}"
      cannot "test -w /proc/sys/kernel/core_pattern"
      cannot "test -e /proc/self/fd/3"
      env; find /dev -type b -printf 'disk %p\n'; find ${world.home} -type f -printf 'file %f in %h\n'`,
      { env: { SKILLMOUNT_TOKEN: token, SKILLMOUNT_FROM: `http://:${token}@127.0.0.1:0` } },
    );
    assert.ok(!stdout.includes(token));
    const seen = stdout.match(/^(file|disk) .*/gm).map((line) => basename(line));
    assert.deepEqual(seen.sort(), ['docx', 'docx', 'pdf', 'pdf']);
  });

  test("the command cannot change skillmount's own files, which hooks run outside the sandbox", async (t) => {
    const { sh } = await setUp(t);
    await sh(`test -r ${BIN}; cannot "test -w ${BIN}"; cannot "test -w ${dirname(dirname(BIN))}"`);
  });

  test('commands that need the home say that it is hidden', async (t) => {
    const { world, project } = await setUp(t);
    for (const command of ['verify', 'doctor', 'token']) {
      await world.fails(project, ['exec', '--', process.execPath, BIN, command], /is hidden here/);
    }
    await world.fails(project, 'exec ls -l', /hint: put -- before the command/, { status: 2 });
  });

  test('the folders above the home cannot be moved away, and hard links still cross them', async (t) => {
    const { world, sh } = await setUp(t);
    const data = write(join(world.user, '.local/share'), { 'packages/file': 'x' });
    const script = `
      cannot "mv ${data} ${data}.away"
      cannot "mv ${dirname(data)} ${dirname(data)}.away"
      ln ${data}/packages/file linked`;
    await sh(script, { env: { SKILLMOUNT_HOME: join(data, 'skillmount') } });
  });

  test('the settings and layers are read-only, even where a layer holds the worktree or a link', async (t) => {
    const { world, project, args } = await setUp(t);
    write(world.dir, { 'mine/SKILL.md': skillText('mine'), 'far/real/SKILL.md': skillText('real') });
    const layer = write(world.path('far/layer'), { real: { link: '../real' } });
    const script = `
      test -f .claude/skills/mine/SKILL.md; touch work
      cannot "echo x >> ${world.dir}/mine/SKILL.md"
      cannot "echo x >> ${layer}/real/SKILL.md"
      cannot "mkdir ${layer}/new"`;
    await world.ok(project, args(script, ['--skills-from', world.dir, layer]));
    await world.ok(project, 'place --reset');
    await world.ok(project, args('cannot "mkdir -p ~/.config/skillmount; touch ~/.config/skillmount/config.yaml"'));
  });

  test('removing or moving a record in the git folder makes no worktree forget its base', async (t) => {
    const { world, project, args } = await setUp(t);
    const base = world.git(project, 'rev-parse', 'HEAD');
    const [job, other, plain] = ['job', 'other', 'plain'].map((name) => world.worktree(project, name));
    await world.ok(project, 'remove docx');
    world.commit(project);
    await world.ok(plain, 'place');
    await world.ok(project, 'hook install');
    for (const worktree of [project, job, other]) await world.ok(worktree, `place --base ${base}`);
    const script = `
      for folder in ${project}/.git ${project}/.git/worktrees/job ${project}/.git/worktrees/other; do
        rm -rf $folder/skillmount || true
        cannot "mv $folder $folder.away"
      done
      rm .claude/skills ${other}/.claude/skills ${project}/.claude/skills
      cannot "echo gitdir: elsewhere > .git"
      cannot "echo >> ${project}/.git/skillmount-hook"
      cannot "rm ${project}/.git/skillmount-hook"
      git worktree remove ${plain}`;

    await world.ok(job, args(script));

    for (const worktree of [project, job, other]) assert.equal((await world.json(worktree, 'place')).base.commit, base);
  });

  test('among many worktrees that remember options, the records stay and the command can commit', async (t) => {
    const { world, project, args } = await setUp(t);
    for (let at = 0; at < 52; at++)
      await place({ cwd: world.worktree(project, `job${at}`), env: world.env, base: 'main' });
    const script = `
      cannot "rm -r ${project}/.git/worktrees/job1/skillmount"
      cannot "rm -r ${project}/.git/worktrees/job0/skillmount"
      git commit -q --allow-empty -m work`;
    await world.ok(world.path('job0'), args(script));
  });

  test('the layers of other workspaces and worktrees are read-only, with what their links lead to', async (t) => {
    const { world, project, sh } = await setUp(t);
    write(world.dir, {
      'theirs/a/SKILL.md': skillText('a'),
      'theirs/a/notes.md': { link: '../../notes.md' },
      'notes.md': 'mine',
      'remembered/b/SKILL.md': skillText('b'),
      'user/.config/skillmount/config.yaml': `workspaces:\n  ${world.repo('second')}:\n    skills_from: [${world.path('theirs')}]\n`,
    });
    await world.ok(world.worktree(project, 'job'), ['place', '--skills-from', world.path('remembered')]);
    await sh(`
      cd ${world.dir}; touch work
      for file in theirs/a/SKILL.md remembered/b/SKILL.md notes.md; do cannot "echo x >> $file"; done`);
  });

  test('no link on the way to a layer or the settings can be replaced, and its folder stays writable', async (t) => {
    const { world, sh } = await setUp(t);
    write(world.user, {
      'dotfiles/layer/mine/SKILL.md': skillText('mine'),
      'dotfiles/settings/config.yaml': 'skills_from: [~/skills]\n',
      '.config/skillmount': { link: '../dotfiles/settings' },
      skills: { link: 'hop/layer' },
      hop: { link: 'dotfiles' },
    });
    await sh(`
      test -f .claude/skills/mine/SKILL.md; cd; test -f skills/mine/SKILL.md
      for link in .config/skillmount skills hop; do
        cannot "rm $link"
        cannot "mv $link away"
        cannot "ln -sfn /tmp $link"
        cannot "unshare -Urm rm $link"
      done
      cannot "mv .config away"
      touch new && mv new .config/new`);
  });

  test('other mounts of the home, and a mount point outside it, are covered too', needs('root'), async (t) => {
    const { world, project, args } = await setUp(t);
    const inside = await mountNamespace(world);
    const [alias, part, mountPoint] = ['alias', 'part', 'mnt'].map((name) => write(world.path(name), {}));
    const env = { SKILLMOUNT_MOUNT_POINT: mountPoint };
    await world.ok(project, 'token');
    const mounts = `mount --bind ${world.dir} ${alias} && mount --bind ${world.store}/skills ${part} && mount --bind ${world.store} ${mountPoint}`;
    assert.equal((await inside.sh('/', `${mounts} && test -f ${alias}/home/token`)).status, 0);
    const script = `
      test -f .claude/skills/pdf/SKILL.md
      cannot "ls ${alias}/home/token"
      cannot "ls ${part}/*"
      cannot "ls ${mountPoint}/skills"
      cannot "touch .claude/skills/pdf/SKILL.md"`;
    const result = await inside.start(project, [process.execPath, BIN, ...args(script)], { env }).done;
    assert.equal(result.status, 0, result.stdout + result.stderr);
  });

  test('an ordinary user is held the same way', needs('root', 'setpriv'), async (t) => {
    const { world, project, args } = await setUp(t);
    write(world.user, { 'dotfiles/config.yaml': '', '.config/skillmount': { link: '../dotfiles' } });
    await world.start('sh', [
      '-c',
      `cp -r ${join(BIN, '../..')} dist && chown -R 4242:4242 . && mkdir bin && cp ${process.execPath} bin && ln -s ${NODE_PREFIX}/lib`,
    ]).done;
    const script =
      'test -f .claude/skills/pdf/SKILL.md; cannot "chmod u+w .claude/skills/pdf/SKILL.md"; cannot "rm ~/.config/skillmount"; id -u';
    const user = [
      '--reuid',
      '4242',
      '--regid',
      '4242',
      '--clear-groups',
      world.path('bin/node'),
      world.path('dist/cli/main.cjs'),
    ];
    const { stdout, stderr } = await world.start('setpriv', [...user, ...args(script)], { cwd: project }).done;
    assert.equal(stdout + stderr, '4242\n');
  });

  test('arguments, the folder, standard input and the exit code pass through', async (t) => {
    const { world, project, args } = await setUp(t);
    const sub = write(join(project, 'sub'), {
      'a=b': { executable: '#!/bin/sh\npwd; printf "[%s]" "$@"; cat; exit 7' },
    });
    const running = world.launch(world.dir, ['-C', sub, 'exec', '--', './a=b', '--json', 'two words', '']);
    running.child.stdin.end('input');
    assert.deepEqual(await running.done, {
      status: 7,
      signal: null,
      stdout: `${sub}\n[--json][two words][]input`,
      stderr: '',
    });
    assert.equal((await world.run(project, args('kill -KILL $$'))).status, 137);
    assert.equal((await world.run(project, 'exec -- no-such-program')).status, 127);
  });

  test('signals sent to skillmount reach the command, every time', async (t) => {
    const { world, project, args } = await setUp(t);
    const signals = ['TERM', 'INT', 'HUP', 'INT', 'QUIT', 'USR1', 'TERM'];
    const traps = signals.map((name) => `trap 'echo ${name}' ${name}`).join('; ');
    const running = world.launch(project, args(`${traps}; echo $$; while sleep 0.02; do :; done`), { detached: true });
    const pid = await eventually(() => Number(running.stdout));
    for (const [at, name] of signals.entries()) {
      running.child.kill(`SIG${name}`);
      await eventually(() => running.stdout.split('\n')[at + 1] === name, `${name} arrived`);
    }
    assert.equal((await running.stop('SIGUSR2')).status, 140);
    assert.ok(!existsSync(`/proc/${pid}`));
  });

  test('in a terminal, Ctrl-C arrives once, and Ctrl-Z and fg work', needs('script', 'bash'), async (t) => {
    const { world, project } = await setUp(t);
    const agent = `
      let interrupts = 0;
      process.on('SIGINT', () => console.log('interrupt', ++interrupts));
      process.stdin.on('data', (line) => {
        if (line.includes('pause')) process.kill(process.pid, 'SIGSTOP');
        else if (line.includes('quit')) process.exit(40 + interrupts);
      });
      console.log('terminal', process.stdin.isTTY);`;
    write(project, { 'agent.cjs': agent });
    const terminal = world.start('script', ['-qc', 'bash --norc -i', '/dev/null'], {
      cwd: project,
      env: { TERM: 'dumb' },
    });
    const type = async (keys, answer) => {
      const from = terminal.stdout.length;
      terminal.child.stdin.write(keys);
      await eventually(() => answer.test(terminal.stdout.slice(from)), `${answer} in ${terminal.stdout}`);
    };
    await type(`${SKILLMOUNT} exec -- ${process.execPath} agent.cjs\n`, /terminal .*true/);
    await type('\x03', /interrupt .*1/);
    await type('\x1a', /Stopped/);
    await type('fg\n', /agent.cjs/);
    await type('pause\n', /Stopped/);
    await type('fg; echo "code $?"\n', /agent.cjs/);
    await type('quit\n', /code 41/);
    await type('exit\n', /exit/);
  });

  test('a link that the command changed is reported, however it covers its tracks', async (t) => {
    const { world, project, args, sh } = await setUp(t);
    assert.match((await sh('rm .claude/skills')).stderr, /warning: the command removed the link .claude\/skills/);
    const { status, stderr } = await world.run(project, args('ln -sfn "$PWD" .claude/skills; exit 3'));
    assert.equal(status, 3);
    assert.match(stderr, /the command pointed .claude\/skills at /);
  });

  test('a set placed from outside meanwhile shows up read-only, and is not blamed on the command', async (t) => {
    const { world, project, upstream, args } = await setUp(t);
    const script = `
      echo ready; read go
      until test -f .claude/skills/xlsx/SKILL.md; do sleep 0.02; done
      cannot "chmod u+w .claude/skills/xlsx/SKILL.md"
      ${SKILLMOUNT} status`;
    const running = world.launch(project, args(script));
    await eventually(() => running.stdout);
    world.commit(upstream, skills('xlsx'));
    await world.ok(project, 'add acme/skills --skill xlsx');
    world.commit(project);
    await world.ok(project, 'place');
    running.child.stdin.end('go\n');
    const { status, stdout, stderr } = await running.done;
    assert.deepEqual({ status, stderr }, { status: 0, stderr: '' }, stdout);
    assert.deepEqual(readdirSync(join(world.home, 'store/tmp')), []);
  });
});

test('exec runs nothing where bubblewrap is missing, fails, or does not say that it ran the command', async (t) => {
  const { world, project } = await setUp(t);
  const bin = write(world.path('bin'), { git: { link: tool('git') } });
  const refuses = (reason) =>
    world.fails(project, ['exec', '--', tool('touch'), 'ran'], reason, { env: { PATH: bin } });
  await refuses(/bwrap is not on PATH|needs the mount namespaces/);
  if (process.platform === 'linux') {
    write(bin, { bwrap: { executable: '#!/bin/sh\necho "bwrap: setting up uid map: Permission denied" >&2; exit 1' } });
    await refuses(/was not run.*setting up uid map: Permission denied/);
    write(bin, { bwrap: { executable: '#!/bin/sh\n' } });
    await refuses(/was not run/);
  }
  assert.ok(!existsSync(join(project, 'ran')));
});

test('the folder that SKILLMOUNT_SECRETS names is hidden too', needs('bwrap'), async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  const env = { SKILLMOUNT_SECRETS: world.path('secrets') };
  await world.ok(project, 'token', { env });

  const { stdout } = await world.ok(project, ['exec', '--', 'ls', '-A', world.path('secrets')], { env });

  assert.equal(stdout, '');
});
