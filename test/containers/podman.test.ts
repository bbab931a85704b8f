// The recipes of the guide to containers and of examples/, on a real engine. They share one image, which is slow to make.
import assert from 'node:assert/strict';
import { chmodSync, existsSync, mkdtempSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { parseAllDocuments } from 'yaml';
import { shellCommand } from '../../support/text.ts';
import { PODMAN, startPodman } from '../helpers/podman.ts';
import { cacheSet } from '../helpers/store.ts';
import { createWorld, eventually, ROOT, read, skills, skillText, write } from '../helpers/world.ts';

describe('under Podman', PODMAN, () => {
  let world, engine, project, owned;
  const cleanups = [];
  after(() => cleanups[0]?.());
  before(async () => {
    world = createWorld({ after: (cleanup) => cleanups.push(cleanup) });
    [engine, { project }] = await Promise.all([startPodman(world), world.project()]);
    owned = await privateProject(world, engine);
  });

  test('a running container follows its worktree, sees no other set, and keeps its own git settings', async () => {
    const worktree = world.worktree(project, `it's "odd", a:b`);
    const first = await world.json(worktree, 'place');
    await cacheSet(world.home, { other: { 'SKILL.md': skillText('other') } });
    const own = '--env GIT_CONFIG_COUNT=1 --env GIT_CONFIG_KEY_0=user.name --env GIT_CONFIG_VALUE_0=Agent';
    const flags = `--detach --name agent --user 1000:1000 --entrypoint sleep ${own}`;
    await engine.sh(`eval "docker run ${flags} $(skillmount container-args) skillmount 600"`, { cwd: worktree });
    const inside = (script, user = 1000) => engine.sh(`docker exec --user ${user} agent sh -ec '${script}'`);
    assert.equal(
      await inside('git status --porcelain; git config user.name; ls .claude/skills/'),
      'Agent\ndocx\npdf\n',
    );

    const layer = write(world.path('layer'), { 'mine/SKILL.md': skillText('mine') });
    const second = await world.json(worktree, `place --skills-from ${layer}`);
    const sets = [first, second].map(({ set }) => set.slice(7)).sort();
    const script = `cat .claude/skills/mine/SKILL.md; ls ${world.home}/mnt/sets; ls ${world.home}`;
    assert.equal(await inside(script), `${skillText('mine')}${sets.join('\n')}\nmnt\n`);
    assert.match(await inside('! chmod u+w .claude/skills/pdf/SKILL.md 2>&1', 0), /Read-only file system/);

    for (const command of ['unplace', 'gc --older-than 0', 'place']) await world.ok(worktree, command);
    assert.equal(await inside('cat .claude/skills/pdf/SKILL.md'), skillText('pdf'));
  });

  test("the dev container's command and mounts show this worktree's set alone", async () => {
    const env = { SKILLMOUNT_HOME: join(world.user, '.local/share/skillmount') };
    const checkout = world.path('dev');
    world.git(world.dir, 'clone', '-q', project, checkout);
    const text = read(ROOT, 'examples/devcontainer/devcontainer.json');
    const config = JSON.parse(
      text.replace(/\$\{localWorkspaceFolder}/g, checkout).replace(/\$\{localEnv:HOME}/g, world.user),
    );
    await cacheSet(env.SKILLMOUNT_HOME, { other: { 'SKILL.md': skillText('other') } });
    await engine.sh(config.initializeCommand, { cwd: checkout, env });
    const mounts = [config.workspaceMount, ...config.mounts].map((mount) => `--mount ${mount}`).join(' ');
    const script = `cat .claude/skills/pdf/SKILL.md; ls ${config.containerEnv.SKILLMOUNT_MOUNT_POINT}/sets/*`;
    const run = `docker run --rm ${mounts} --workdir ${checkout} --entrypoint sh skillmount -c '${script}'`;
    assert.equal(await engine.sh(run), `${skillText('pdf')}docx\npdf\n`);
  });

  for (const [what, flags] of Object.entries({
    'a read-only root': '--read-only --read-only-tmpfs=false',
    'a uid that has no account or home': '--user 4242 --passwd=false --env SKILLMOUNT_HOME= --env HOME=/',
  })) {
    test(`an init container fills its volume with ${what}`, async () => {
      const { set } = await world.json(project, 'export --format oci ../image');
      const volume = mkdtempSync(world.path('volume-'));
      chmodSync(volume, 0o777);
      const mounts = `--volume ${volume}:/skills --volume ${world.path('image')}:/image:ro`;
      const command = `export --from file:///image --format dir --set ${set} /skills`;
      await engine.sh(`docker run --rm --cap-drop ALL ${flags} ${mounts} skillmount ${command}`);
      assert.deepEqual(readdirSync(volume), ['docx', 'pdf']);
    });
  }

  test('under Compose, an agent with no credentials gets a private skill through the share', async () => {
    const service = engine.start([
      'docker',
      'system',
      'service',
      '--time',
      '0',
      `unix://${world.path('podman/api.sock')}`,
    ]);
    await eventually(() => existsSync(world.path('podman/api.sock')), `the engine listens ${service.stderr}`);
    // A bridge would need the host's firewall, and the private source is on this loopback.
    const override = { services: { skills: { network_mode: 'host' }, agent: { network_mode: 'none' } } };
    write(world.dir, { 'override.yaml': JSON.stringify(override) });
    const env = {
      COMPOSE_FILE: `${ROOT}examples/compose/compose.yaml:${world.path('override.yaml')}`,
      SKILL_SOURCES: owned.sources,
      GIT_TOKEN: 'secret',
      CHECKOUT: owned.checkout,
      AGENT_USER: '4242:4242',
      AGENT_IMAGE: 'skillmount',
    };
    const output = await engine.sh(
      `docker compose up --detach skills
      export AGENT_TOKEN=$(docker compose run --rm -T skills token --name agents --source "$SKILL_SOURCES")
      docker compose run --rm -T agent cat .claude/skills/pdf/SKILL.md`,
      { env },
    );
    assert.ok(output.endsWith(skillText('pdf')), output);
  });

  test('as the Kubernetes files set them up, the share fetches a private skill and the agent gets it', async () => {
    const env = { SKILLMOUNT_HOME: world.path('admin') };
    const token = await engine.sh(`skillmount token --name agents --source ${owned.sources}`, { env });
    const files = (folder, ...names) => Object.fromEntries(names.map((name) => [name, read(folder, name)]));
    const objects = {
      'skills-share': files(env.SKILLMOUNT_HOME, 'token', 'tokens.json'),
      'skills-git': { token: 'secret' },
      'skills-agents': { token: token.trim() },
      'skills-lock': files(owned.checkout, '.skillmount.lock.yaml'),
    };
    const [[share], [init, agent]] = ['share', 'init-container'].map((name) => {
      const text = read(ROOT, `examples/kubernetes/${name}.yaml`).replace('github.com/acme', owned.sources);
      return runLines(world, parseAllDocuments(text)[0].toJS().spec.template.spec, objects);
    });
    await engine.sh(share('--detach'));
    await engine.sh(init('--add-host skills:127.0.0.1'));
    const script = 'touch ~/.claude/settings.json; cat ~/.claude/skills/pdf/SKILL.md';
    assert.equal(await engine.sh(`${agent('--entrypoint sh')} -ec '${script}'`), skillText('pdf'));
  });
});

/** A `docker run` line for each container of a pod. `podman kube play` 4.3 crashes on a Secret's volume. */
function runLines(world, { initContainers = [], containers, volumes, securityContext: pod }, objects) {
  const folder = mkdtempSync(world.path('pod-'));
  for (const { name, secret, configMap } of volumes) {
    chmodSync(write(join(folder, name), objects[secret?.secretName ?? configMap?.name] ?? {}), 0o777);
  }
  const secretOf = ({ secretKeyRef: { name, key } }) => objects[name][key];
  return [...initContainers, ...containers].map(({ args = [], env, volumeMounts, securityContext }) => {
    const flags = [
      `--user=${pod.runAsUser}:${pod.runAsGroup}`,
      `--read-only=${securityContext.readOnlyRootFilesystem}`,
      `--cap-drop=${securityContext.capabilities.drop}`,
      ...env.map(({ name, value, valueFrom }) => `--env=${name}=${value ?? secretOf(valueFrom)}`),
      ...volumeMounts.map(
        ({ name, mountPath, readOnly }) => `--volume=${folder}/${name}:${mountPath}:${readOnly ? 'ro' : 'rw'}`,
      ),
    ];
    return (more) =>
      `docker run --rm --read-only-tmpfs=false ${more} ${shellCommand([...flags, 'skillmount', ...args])}`;
  });
}

/** Starts a git server that asks for a password, on the containers' loopback. Gives a project of uid 4242 that pins from it. */
async function privateProject(world, engine) {
  world.repo('acme/private.git', skills('pdf'));
  const script = `import { httpGit } from '${ROOT}test/helpers/git-servers.ts';
    const world = { dir: '${world.dir}', env: process.env, onCleanup() {} };
    console.log((await httpGit(world, { auth: 'x-access-token:secret' })).url);`;
  const server = engine.start([process.execPath, '--import=tsx', '--input-type=module', '--eval', script], {
    cwd: ROOT,
  });
  const host = await eventually(() => /127[\d.:]+/.exec(server.stdout)?.[0]);
  const checkout = world.repo('owned');
  const env = { GIT_CONFIG_PARAMETERS: `'http.extraHeader=Authorization: Basic ${btoa('x-access-token:secret')}'` };
  const add = `skillmount add http://${host}/acme/private.git --all --no-place`;
  await engine.sh(`${add}; git add -A; git commit -qm pin; chown -R 4242 .`, { cwd: checkout, env });
  return { checkout, sources: `${host}/acme` };
}
