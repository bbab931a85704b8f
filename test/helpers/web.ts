// Stand-ins for a web site and an npm registry, and the archives that they serve.
import { createHash } from 'node:crypto';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { crc32, deflateRawSync, gzipSync } from 'node:zlib';
import { pack } from 'tar-stream';
import { listen } from './git-servers.ts';

export const SCHEMA = 'https://schemas.agentskills.io/discovery/0.2.0/schema.json';

export const hashOf = (content, algorithm = 'sha256', encoding = 'hex') =>
  createHash(algorithm).update(content).digest(encoding);

/**
 * Serves `files` by path, as they are at each request. A value is content, or `{ redirect: url }`. With `token`, every
 * request needs it. `seen` has each request's URL and Authorization header.
 */
export async function webServer(world, files = {}, { token } = {}) {
  const seen = [];
  const server = createServer(({ url, headers: { authorization } }, response) => {
    seen.push({ url, authorization });
    const content = files[url.split('?')[0]];
    if (token && authorization !== `Bearer ${token}`) response.writeHead(401).end();
    else if (content?.redirect) response.writeHead(302, { location: content.redirect }).end();
    else response.writeHead(content === undefined ? 404 : 200).end(content);
  });
  const host = await listen(world, server);
  return { files, seen, host, url: `http://${host}` };
}

/** The files of a version 0.2 index. Each artifact is a SKILL.md's text or an archive, under a name with its hash. */
export function siteFiles(artifacts, base = '') {
  const folder = `${base}/.well-known/agent-skills`;
  const skills = Object.entries(artifacts).map(([name, content]) => ({
    name,
    type: typeof content === 'string' ? 'skill-md' : 'archive',
    description: `About ${name}`,
    url: `${name}-${hashOf(content).slice(0, 8)}`,
    digest: `sha256:${hashOf(content)}`,
  }));
  return {
    [`${folder}/index.json`]: JSON.stringify({ $schema: SCHEMA, skills }),
    ...Object.fromEntries(skills.map(({ name, url }) => [`${folder}/${url}`, artifacts[name]])),
  };
}

/** A registry. `publish` adds a version, which becomes `latest` unless another dist-tag is given. */
export async function npmRegistry(world, options) {
  const server = await webServer(world, {}, options);
  async function publish(name, version, files, { tag = 'latest', date = new Date(), at = server } = {}) {
    const path = `/${name.replace('/', '%2f')}`;
    const listing = JSON.parse(server.files[path] ?? '{"dist-tags":{},"versions":{},"time":{}}');
    const tarball = await tgzOf(below('package', { 'package.json': JSON.stringify({ name, version }), ...files }));
    const file = `/${name}/-/${version}.tgz`;
    const dist = { tarball: at.url + file, integrity: `sha512-${hashOf(tarball, 'sha512', 'base64')}` };
    listing.versions[version] = { name, version, dist };
    listing['dist-tags'][tag] = version;
    listing.time[version] = date;
    at.files[file] = tarball;
    server.files[path] = JSON.stringify(listing);
    return dist;
  }
  return { ...server, publish };
}

export function below(folder, files) {
  return Object.fromEntries(Object.entries(files).map(([path, value]) => [`${folder}/${path}`, value]));
}

/** A value is content, `{ executable: content }`, `{ link: target }` or `{ hardLink: path }`. */
export function tarOf(files) {
  const archive = pack();
  for (const [name, value] of Object.entries(files)) {
    const linkname = value.hardLink ?? (typeof value === 'object' ? value.link : undefined);
    if (linkname) archive.entry({ name, type: value.hardLink ? 'link' : 'symlink', linkname });
    else archive.entry({ name, mode: value.executable ? 0o755 : 0o644 }, value.executable ?? value);
  }
  archive.finalize();
  return buffer(archive);
}

export const tgzOf = async (files) => gzipSync(await tarOf(files));

/** As {@link tarOf}, and `{ content, size }` states a size that need not be true. Names have no UTF-8 flag, as on macOS. */
export function zipOf(files) {
  const [bodies, directory] = [[], []];
  const words = (...values) => Buffer.from(new Uint16Array(values).buffer);
  const longs = (...values) => Buffer.from(new Uint32Array(values).buffer);
  let offset = 0;
  for (const [path, value] of Object.entries(files)) {
    const link = typeof value === 'object' ? value.link : undefined;
    const [name, content] = [Buffer.from(path), Buffer.from(value.content ?? value.executable ?? link ?? value)];
    const packed = deflateRawSync(content);
    const sizes = longs(crc32(content), packed.length, value.size ?? content.length);
    const header = Buffer.concat([words(20, 0, 8, 0, 0x21), sizes, words(name.length, 0)]);
    const mode = link ? 0o120777 : value.executable ? 0o100755 : 0o100644;
    directory.push(longs(0x02014b50), words(0x0314), header, words(0, 0, 0), longs(mode << 16, offset), name);
    bodies.push(Buffer.concat([longs(0x04034b50), header, name, packed]));
    offset += bodies.at(-1).length;
  }
  const listing = Buffer.concat(directory);
  const end = [longs(0x06054b50), words(0, 0, bodies.length, bodies.length), longs(listing.length, offset), words(0)];
  return Buffer.concat([...bodies, listing, ...end]);
}
