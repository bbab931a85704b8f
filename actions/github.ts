import { text } from 'node:stream/consumers';
import { SkillmountError } from '../support/error.ts';
import { request } from '../support/http.ts';
import { type Job, variable } from './runner.ts';

/** Calls GitHub's REST API. `path` is below the workflow's repository. */
export function repositoryApi<T>(job: Job, method: string, path: string, body?: object): Promise<T> {
  return api(job, method, `/repos/${variable('GITHUB_REPOSITORY')}${path}`, body);
}

export function api<T>({ context }: Job, method: string, path: string, body?: object): Promise<T> {
  const failure = (code: 'denied' | 'unreachable', cause: string) =>
    new SkillmountError(
      code,
      `${method} ${path} failed: ${cause}`,
      "compare the job's permissions with the example workflow's",
    );
  const headers = {
    accept: 'application/vnd.github+json',
    authorization: `Bearer ${variable('INPUT_TOKEN')}`,
    'content-type': 'application/json',
    'user-agent': 'skillmount',
  };
  const call = { url: variable('GITHUB_API_URL') + path, method, headers, body: body && JSON.stringify(body) };
  // A POST that is sent twice would make two comments.
  const retry = method === 'POST' ? 'never' : undefined;
  const fail = (cause: Error) => failure('unreachable', cause.message);
  return request(context, { ...call, retry, fail }, async (response) => {
    const answer = await text(response.body);
    if (response.status < 300) return JSON.parse(answer);
    throw failure(response.status < 500 ? 'denied' : 'unreachable', `${response.status} ${answer.slice(0, 300)}`);
  });
}
