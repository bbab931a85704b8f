// A real docker-registry on loopback, open or with either way of logging in.
import { spawnSync } from 'node:child_process';
import { createPrivateKey, randomUUID, X509Certificate } from 'node:crypto';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { SignJWT } from 'jose';
import { listen } from './git-servers.ts';
import { eventually, read, write } from './world.ts';

export async function startRegistry(world, { auth, tls } = {}) {
  const folder = world.path(`registry-${randomUUID()}`);
  const config = {
    version: '0.1',
    storage: { filesystem: { rootdirectory: folder } },
    http: { addr: '127.0.0.1:0', tls },
    auth,
  };
  write(folder, { 'config.yml': JSON.stringify(config) });
  const server = world.start('docker-registry', ['serve', `${folder}/config.yml`]);
  const host = await eventually(() => /listening on ([\d.:]+)/.exec(server.stderr)?.[1]);
  return { server, host, url: `oci://${host}/acme/skills` };
}

export function basicAuth(world, user, password) {
  const path = world.path('htpasswd');
  spawnSync('htpasswd', ['-Bbc', path, user, password]);
  return { htpasswd: { realm: 'test', path } };
}

export function makeCertificate(world) {
  const [certificate, key] = [world.path('cert.pem'), world.path('key.pem')];
  const request =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1';
  spawnSync('openssl', [...request.split(' '), '-keyout', key, '-out', certificate]);
  return { certificate, key };
}

/** `rights` gives the actions for each `user:password`, for each refresh token, and for `anonymous`. */
export async function tokenAuth(world, rights) {
  const { certificate, key } = makeCertificate(world);
  const origin = await serveHttp(world, async (request, response) => {
    const fields = new URLSearchParams(request.method === 'POST' ? await text(request) : request.url.split('?')[1]);
    const basic = request.headers.authorization && atob(request.headers.authorization.slice('Basic '.length));
    const granted = rights[fields.get('refresh_token') ?? basic ?? 'anonymous'];
    if (!granted) return response.writeHead(request.method === 'POST' ? 400 : 401).end();
    const [type, name, asked] = fields.get('scope').split(':');
    const access = [{ type, name, actions: asked.split(',').filter((action) => granted.includes(action)) }];
    const token = await new SignJWT({ iss: 'test', aud: fields.get('service'), access })
      .setProtectedHeader({ alg: 'ES256', x5c: [new X509Certificate(read(certificate)).raw.toString('base64')] })
      .setExpirationTime('5m')
      .sign(createPrivateKey(read(key)));
    response.end(JSON.stringify(request.method === 'POST' ? { access_token: token } : { token }));
  });
  return { token: { realm: `${origin}/token`, service: 'registry', issuer: 'test', rootcertbundle: certificate } };
}

/** Starts an HTTP server on loopback, and gives its origin. */
export async function serveHttp(world, handler) {
  return `http://${await listen(world, createServer(handler))}`;
}
