// A private git server: `git http-backend` behind a password. Arguments: the port and the Authorization header.
// It is a process of its own, so that the processor time of its children is git's alone. GET /packs counts the packs sent.
import { spawn } from 'node:child_process';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';

const [port, authorization] = process.argv.slice(2);
let packs = 0;

createServer((request, response) => {
  const { method, headers } = request;
  const { pathname, search } = new URL(request.url ?? '', 'http://host');
  // The benchmark is busy between two questions, and would not notice that a kept connection had timed out.
  if (pathname === '/packs') return response.setHeader('connection', 'close').end(String(packs));
  if (headers.authorization !== authorization) return response.writeHead(401).end();
  const env = {
    ...process.env,
    GIT_HTTP_EXPORT_ALL: '1',
    GIT_PROTOCOL: headers['git-protocol']?.toString(),
    REQUEST_METHOD: method,
    PATH_INFO: pathname,
    QUERY_STRING: search.slice(1),
    CONTENT_TYPE: headers['content-type'],
    HTTP_CONTENT_ENCODING: headers['content-encoding'],
  };
  const child = spawn('git', ['http-backend'], { env });
  request.pipe(child.stdin.on('error', () => {}));
  const reading = buffer(child.stdout);
  // The kernel counts a child's time once it has ended, so the answer waits for that.
  return child.on('close', async () => {
    const output = await reading;
    const end = output.indexOf('\r\n\r\n');
    const lines = output.subarray(0, end).toString().split('\r\n');
    const { Status = '200', ...fields } = Object.fromEntries(lines.map((line) => line.split(': ')));
    if (output.includes('packfile\n')) packs += 1;
    response.writeHead(Number.parseInt(Status, 10), fields).end(output.subarray(end + 4));
  });
}).listen(Number(port), '127.0.0.1');
