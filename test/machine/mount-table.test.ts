import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { parseBsdTable, parseMountInfo } from '../../machine/mount/table.ts';

test('reads the lines of mountinfo, with and without tags', () => {
  const table = [
    '36 35 98:0 /a/store/v1//deleted /a/mnt ro,nosuid shared:1 master:2 - ext4 /dev/vda rw',
    '37 35 0:50 / /b/my\\040mnt ro - fuse http://127.0.0.1:4918/ ro,user_id=0',
    '38 35 0:51 / /c rw - tmpfs  rw',
  ];
  assert.deepEqual(parseMountInfo(`${table.join('\n')}\n`), [
    { target: '/a/mnt', type: 'ext4', source: '/dev/vda', root: '/a/store/v1//deleted', options: ['ro', 'nosuid'] },
    { target: '/b/my mnt', type: 'fuse', source: 'http://127.0.0.1:4918', root: '/', options: ['ro'] },
    { target: '/c', type: 'tmpfs', source: '', root: '/', options: ['rw'] },
  ]);
});

test('any path survives the escapes of mountinfo', () => {
  const name = fc.array(fc.constantFrom(' ', '\t', '\n', '\r', '\\', '040', '-', ' - ', '中', 'a', '/'));
  const escaped = (path) =>
    path.replace(/[ \t\n\\]/g, (sign) => `\\${sign.charCodeAt(0).toString(8).padStart(3, '0')}`);
  const survives = (parts) => {
    const path = `/${parts.join('')}`;
    const [entry, ...rest] = parseMountInfo(`1 2 0:3 ${escaped(path)} ${escaped(path)} ro - ext4 /dev/vda rw\n`);
    assert.deepEqual([entry.root, entry.target, rest], [path, path, []]);
  };
  fc.assert(fc.property(name, survives), { seed: 1 });
});

test('reads the table of macOS, whose paths are not escaped', () => {
  const line = 'http://127.0.0.1:4918/ on /Users/me/on on (old)/mnt (webdav, noexec, read-only, mounted by me)\n';
  assert.deepEqual(parseBsdTable(line), [
    {
      target: '/Users/me/on on (old)/mnt',
      type: 'webdav',
      source: 'http://127.0.0.1:4918',
      root: '/',
      options: ['noexec', 'ro', 'mounted by me'],
    },
  ]);
});
