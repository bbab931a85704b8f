// A mock model that makes the tool calls it is told to. It speaks Google's API, OpenAI's and Anthropic's.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

export interface ToolCall {
  name: string;
  input: object;
}

/** Gives the call to make, from all that the agent has told the model so far. */
export type Step = (told: string) => ToolCall | undefined;

export interface Conversation {
  /** The last request, as JSON. */
  told: string;
  /** What the agent answered to each step, as JSON. */
  results: string[];
  /** Every request, with those of subagents. */
  all: string;
}

interface Request {
  model: string;
  tools?: unknown[];
  /** Anthropic's name for the turns so far. */
  messages?: { content: string | { type: string }[] }[];
  /** Google's. */
  contents?: { parts: object[] }[];
  /** OpenAI's. */
  input?: { type: string }[];
}

/** Serves the steps on loopback for as long as `runAgent` runs. */
export async function converse(steps: Step[], runAgent: (url: string) => Promise<unknown>): Promise<Conversation> {
  let conversation: Conversation = { told: '', results: [], all: '' };
  const server = createServer(async (incoming, response) => {
    if (
      incoming.method !== 'POST' ||
      !/(\/v1\/messages|\/responses|:streamGenerateContent)(\?|$)/.test(incoming.url ?? '')
    ) {
      response.writeHead(404).end();
      return;
    }
    const request = (await json(incoming)) as Request;
    let call: ToolCall | undefined;
    // A request without tools is an aside, such as for a title.
    if (request.tools?.length) {
      const told = JSON.stringify(request);
      conversation = { told, results: toolResults(request), all: conversation.all + told };
      call = steps[conversation.results.length]?.(conversation.told);
    }
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    if (request.contents) response.write(`data: ${JSON.stringify(googleReply(call))}\n\n`);
    else
      for (const event of (request.input ? openAiReply : anthropicReply)(request, call))
        response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  try {
    await runAgent(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
    return conversation;
  } finally {
    server.close();
  }
}

function toolResults({ messages = [], contents = [], input = [] }: Request): string[] {
  return [
    ...input.filter(({ type }) => type === 'function_call_output'),
    ...messages
      .flatMap(({ content }) => (Array.isArray(content) ? content : []))
      .filter(({ type }) => type === 'tool_result'),
    ...contents.flatMap(({ parts }) => parts).filter((part) => 'functionResponse' in part),
  ].map((block) => JSON.stringify(block));
}

function googleReply(call: ToolCall | undefined) {
  const part = call ? { functionCall: { name: call.name, args: call.input } } : { text: 'Done.' };
  return { candidates: [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }] };
}

function openAiReply({ input = [] }: Request, call: ToolCall | undefined) {
  const item = call
    ? { type: 'function_call', call_id: `call_${input.length}`, name: call.name, arguments: JSON.stringify(call.input) }
    : { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'Done.' }] };
  return [
    { type: 'response.output_item.done', item },
    { type: 'response.completed', response: { id: `resp_${input.length}` } },
  ];
}

function anthropicReply({ model, messages = [] }: Request, call: ToolCall | undefined) {
  const usage = { input_tokens: 1, output_tokens: 1 };
  const id = messages.length;
  const [block, delta] = call
    ? [
        { type: 'tool_use', id: `toolu_${id}`, name: call.name, input: {} },
        { type: 'input_json_delta', partial_json: JSON.stringify(call.input) },
      ]
    : [
        { type: 'text', text: '' },
        { type: 'text_delta', text: 'Done.' },
      ];
  return [
    {
      type: 'message_start',
      message: { id: `msg_${id}`, type: 'message', role: 'assistant', model, content: [], usage },
    },
    { type: 'content_block_start', index: 0, content_block: block },
    { type: 'content_block_delta', index: 0, delta },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: call ? 'tool_use' : 'end_turn' }, usage },
    { type: 'message_stop' },
  ];
}
