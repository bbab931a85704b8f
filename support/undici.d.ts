// undici's entry point loads all of it, and sets the dispatcher of the process's own fetch. These are the parts that we use.
declare module 'undici/lib/api/api-request.js' {
  import type { Dispatcher } from 'undici';
  export default function request(this: Dispatcher, options: object): Promise<Dispatcher.ResponseData>;
}
declare module 'undici/lib/api/api-connect.js';
declare module 'undici/lib/dispatcher/agent.js' {
  export { Agent as default } from 'undici';
}
declare module 'undici/lib/dispatcher/client.js' {
  export { Client as default } from 'undici';
}
declare module 'undici/lib/dispatcher/proxy-agent.js' {
  export { ProxyAgent as default } from 'undici';
}
