// A real API server judges the examples. It has no nodes, so nothing is started: podman.test.ts runs the pods.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { isolate, PODMAN } from '../helpers/podman.ts';
import { makeCertificate } from '../helpers/registry.ts';
import { createWorld, eventually, ROOT, read, write } from '../helpers/world.ts';

test('Kubernetes accepts the examples under its restricted policy', PODMAN, async (t) => {
  const world = createWorld(t);
  const { start, sh } = await isolate(world);
  const { certificate, key } = makeCertificate(world);
  write(world.dir, { 'tokens.csv': 'secret,admin,1,system:masters\n' });
  start(['etcd', '--data-dir', 'etcd']);
  const flags = `--etcd-servers=http://127.0.0.1:2379 --token-auth-file=tokens.csv --feature-gates=ImageVolume=true
    --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none
    --tls-cert-file=${certificate} --tls-private-key-file=${key} --service-cluster-ip-range=10.0.0.0/24
    --service-account-issuer=test --service-account-key-file=${certificate} --service-account-signing-key-file=${key}`;
  const server = start(['kube-apiserver', ...flags.split(/\s+/)]);
  world.onCleanup(() => server.stop('SIGKILL'));
  const kubectl = `kubectl --server https://127.0.0.1:6443 --certificate-authority ${certificate} --token secret`;
  const run = (args) => start(`${kubectl} ${args}`.split(' ')).done;
  await eventually(async () => {
    assert.equal(server.child.exitCode, null, server.stderr);
    return (await run('get --raw /readyz')).status === 0;
  });
  await sh(
    `${kubectl} create namespace agents; ${kubectl} label namespace agents pod-security.kubernetes.io/warn=restricted`,
  );

  const create = 'create --namespace agents --dry-run=server --validate=strict --warnings-as-errors --filename';
  const output = await sh(`${kubectl} ${create} '${ROOT}examples/kubernetes'`);
  assert.deepEqual(output.match(/^\w+/gm), ['job', 'job', 'deployment', 'service']);
  write(world.dir, {
    'root.yaml': read(ROOT, 'examples/kubernetes/share.yaml').replace('runAsUser: 10001', 'runAsUser: 0'),
  });
  assert.match((await run(`${create} root.yaml`)).stderr, /would violate PodSecurity/);
});
