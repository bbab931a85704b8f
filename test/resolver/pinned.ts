// What the resolver's tests read back.
import { existsSync, readdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import { parse } from 'yaml';
import { createWorld, read, skills } from '../helpers/world.ts';

export const MANIFEST = '.skillmount.yaml';
export const LOCK = '.skillmount.lock.yaml';

/** A skill and its digest, as worked out with sha256sum. */
export const VECTOR = {
  files: { 'a/SKILL.md': '---\nname: a\ndescription: d\n---\nv1\n', 'a/scripts/x.sh': { executable: '#!/bin/sh\n' } },
  digest: 'sha256:737551bd97e5da1574ce850e4344d5bbc1149b264bb63ba31602992bc82ff13d',
};

/** A world with `acme/skills` upstream, and a project that has pinned nothing. */
export function setUp(t, files = skills('pdf', 'docx')) {
  const world = createWorld(t);
  const upstream = world.upstream('acme/skills', files);
  return { world, upstream, project: world.repo('project'), head: world.git(upstream, 'rev-parse', 'HEAD') };
}

export const entries = (project) => parse(read(project, MANIFEST)).skills;
export const pins = (project) => parse(read(project, LOCK)).skills;
export const names = (project) => Object.keys(pins(project));

/** Both files' text, to show that a refusal changed nothing. */
export function bothFiles(project) {
  return [MANIFEST, LOCK].map((file) => existsSync(join(project, file)) && read(project, file));
}

/** The cache's folder for a pinned skill. */
export function cached(world, project, name) {
  return join(world.store, 'skills', pins(project)[name].digest.slice('sha256:'.length));
}

/** Everything below a folder that is not a folder. */
export function filesBelow(folder) {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => !entry.isDirectory())
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)))
    .sort();
}

/** Options for a run on a machine with an empty cache. */
export function coldCache(world, env = {}) {
  return { env: { SKILLMOUNT_HOME: world.path(`home-${readdirSync(world.dir).length}`), ...env } };
}

/** Commits a tree that no checkout could make. A value is content, or another such tree. */
export function commitRawTree(world, repo, tree) {
  const store = (value) => {
    if (typeof value === 'string')
      return `100644 blob ${world.git(repo, 'hash-object', '-w', '--stdin', { input: value })}`;
    const lines = Object.entries(value).map(([name, inner]) => `${store(inner)}\t${name}\0`);
    return `040000 tree ${world.git(repo, 'mktree', '-z', { input: lines.join('') })}`;
  };
  world.git(repo, 'update-ref', 'HEAD', world.git(repo, 'commit-tree', '-m', 'raw', store(tree).split(' ')[2]));
}
