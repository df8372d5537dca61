/** The program's own HTTP port. */
import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { describeError } from '../base/errors.ts';
import type { Logger, RouteHandler } from '../component/context.ts';
import type { HttpSettings } from '../config/schema.ts';

interface Route {
  readonly description: string;
  readonly pattern: RegExp;
  readonly names: readonly string[];
  readonly handler: RouteHandler;
}

export class HttpServer {
  private readonly routes = new Map<string, Route>();
  private server: Server | undefined;

  constructor(
    private readonly settings: HttpSettings,
    private readonly log: Logger,
  ) {}

  /** A later route replaces an earlier one with the same path. */
  route(path: string, description: string, handler: RouteHandler): void {
    const names = [...path.matchAll(/\{(\w+)[^}]*\}/g)].map((match) => match[1]!);
    const literal = (text: string): string => text.replace(/[^\w/]/g, '\\$&');
    const segments = path
      .split(/\{[^}]*\}/)
      .map(literal)
      .join('([^/]+)');
    const pattern = new RegExp(`^(?:${literal(this.settings.root_path)})?${segments}${path.endsWith('/') ? '' : '$'}`);
    this.routes.set(path, { description, pattern, names, handler });
  }

  get endpoints(): Record<string, string> {
    return Object.fromEntries([...this.routes].map(([path, { description }]) => [path, description]));
  }

  async listen(): Promise<void> {
    const [, host, port] = /^\[?(.*?)\]?:(\d+)$/.exec(this.settings.address) ?? [];
    if (port === undefined) throw new Error(`"${this.settings.address}" is not an address such as 0.0.0.0:4195`);
    const server = createServer((request, response) => void this.serve(request, response));
    await once(server.listen(Number(port), host || undefined), 'listening');
    this.server = server;
    this.log.info(
      `Listening for HTTP requests at http://${host || '0.0.0.0'}:${(server.address() as AddressInfo).port}`,
    );
  }

  close(): void {
    this.server?.close();
    this.server?.closeIdleConnections();
  }

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const path = request.url!.split('?', 1)[0]!;
    try {
      const exact = this.routes.get(path);
      const route = exact ?? [...this.routes.values()].find(({ pattern }) => pattern.test(path));
      if (route === undefined) return reply(response, 404, '404 page not found\n');
      const values = route.names.length === 0 ? [] : route.pattern.exec(path)!.slice(1);
      await route.handler(
        request,
        response,
        Object.fromEntries(route.names.map((name, at) => [name, decodeURIComponent(values[at]!)])),
      );
    } catch (error) {
      if (!(error instanceof URIError)) this.log.limited.error(`Could not answer a request: ${describeError(error)}`);
      if (response.headersSent) response.destroy();
      else reply(response, error instanceof URIError ? 400 : 500, '');
    }
  }
}

export function reply(
  response: ServerResponse,
  status: number,
  body: string,
  type: string = 'text/plain; charset=utf-8',
): void {
  response.writeHead(status, { 'content-type': type, 'x-content-type-options': 'nosniff' }).end(body);
}
