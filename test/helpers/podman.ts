// Real Podman, with its storage in a test's folder, in mount and network namespaces of its own. The only network is
// that namespace's loopback, which all its containers share. No image is pulled: the base is made of local files.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { needs, tool } from './needs.ts';
import { eventually, ROOT, write } from './world.ts';

/** Where `.ci/run` installs Compose and the parts of Kubernetes. */
export const CONDA = join(ROOT, 'test/containers/.conda/bin');
const { skip } = needs('root', 'namespaces', 'podman', 'runc', 'tini', 'nsenter', 'ip', 'jq');
export const PODMAN = { skip: skip || (!existsSync(CONDA) && 'needs the conda-forge programs that .ci/run installs') };

const PROGRAMS = 'cat chmod env git git-upload-pack id ln ls mkdir sh sleep tini touch'.split(' ');

/** Gives `start` and `sh`, which run a program or a script inside the namespaces. */
export async function isolate(world, env = {}) {
  const holder = world.start('unshare', ['-m', '-n', 'sh', '-c', `${tool('ip')} link set lo up; echo ready; read _`]);
  await eventually(() => holder.stdout.includes('ready'), 'the namespaces exist');
  const start = (argv, { cwd = world.dir, ...options } = {}) =>
    world.start('nsenter', ['-m', '-n', '-t', String(holder.child.pid), `--wdns=${cwd}`, ...argv], {
      env: { PATH: `${world.path('bin')}:${CONDA}:${world.env.PATH}:/usr/sbin`, ...env, ...options.env },
    });
  const sh = async (script, options) => {
    const { status, stdout, stderr } = await start(['sh', '-ec', script], options).done;
    assert.equal(status, 0, `${script}\n${stdout}${stderr}`);
    return stdout;
  };
  return { start, sh };
}

/** Starts an engine that has built the Containerfile as `skillmount`. In its scripts, `docker` is Podman. */
export async function startPodman(world) {
  const at = (name) => world.path('podman', name);
  write(at(''), {
    // crun refuses a machine with both versions of cgroups.
    'containers.conf': `[containers]\nnetns = "host"\ndefault_ulimits = []\nlog_driver = "k8s-file"
      [network]\nnetwork_config_dir = "${at('networks')}"
      [engine]\ncgroup_manager = "cgroupfs"\nevents_logger = "file"\nruntime = "runc"\nlock_type = "file"\ntmp_dir = "${at('tmp')}"`,
    'storage.conf': `[storage]\ndriver = "overlay"\nrunroot = "${at('run')}"\ngraphroot = "${at('graph')}"`,
  });
  write(world.path('bin'), {
    docker: { executable: `#!/bin/sh\n[ "$1" = compose ] && shift && exec docker-compose "$@"\nexec podman "$@"` },
    skillmount: { executable: `#!/bin/sh\nexec '${process.execPath}' '${ROOT}dist/cli/main.cjs' "$@"` },
  });
  const env = { CONTAINERS_CONF: at('containers.conf'), CONTAINERS_STORAGE_CONF: at('storage.conf') };
  const engine = await isolate(world, { ...env, DOCKER_HOST: `unix://${at('api.sock')}` });
  // The storage is this test's own, so these are only containers that it started.
  world.onCleanup(() => engine.sh('podman pod rm --all --force --time 0; podman rm --all --force --time 0'));

  const root = write(at('base'), {
    bin: { link: 'usr/bin' },
    'etc/passwd': 'root:x:0:0::/root:/bin/sh\n',
    'usr/local/bin/.keep': '',
  });
  const programs = [...PROGRAMS.map((name) => `/usr/bin/${name}`), '/usr/lib/git-core/git-remote-http'];
  const libraries = String(execFileSync('ldd', [...programs, process.execPath])).match(/\/\S+(?= \(0x)/g);
  await engine.sh(`
    cp --parents --dereference ${[...new Set([...programs, ...libraries])].join(' ')} ${root}
    cp '${process.execPath}' ${root}/usr/local/bin/node; install -d -m 1777 ${root}/tmp
    tar -C ${root} -c . | podman import --quiet --change 'ENV PATH=/usr/local/bin:/usr/bin' - base
    podman build --quiet --layers=false --pull=never --build-arg BASE=localhost/base --tag skillmount '${ROOT}'`);
  return engine;
}
