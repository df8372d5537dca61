/** The program's own HTTP port. */
import type { ServerResponse } from 'node:http';
import type { Logger, RouteHandler } from '../../core/component/context.ts';
import type { HttpSettings } from '../config/schema.ts';
import type { Listener } from '../net/server/listener.ts';
import { Router } from '../net/server/router.ts';

export class HttpServer {
  /** The description of each route, by its path. */
  readonly endpoints: Record<string, string> = {};
  private readonly router = new Router();
  private listener: Listener | undefined;

  constructor(
    private readonly settings: HttpSettings,
    private readonly log: Logger,
  ) {}

  /** A later route replaces an earlier one with the same path. The empty path is `/` alone, and gives way to any other. */
  route(path: string, description: string, handler: RouteHandler): void {
    this.endpoints[path || '/'] = description;
    this.router.add(path, handler);
    this.router.add(this.settings.root_path.replace(/\/$/, '') + path, handler);
  }

  async listen(): Promise<void> {
    const { Listener } = await import('../net/server/listener.ts');
    this.listener = new Listener(this.settings, this.router, this.log);
    this.log.info(`Listening for HTTP requests at ${await this.listener.start()}`);
  }

  async close(): Promise<void> {
    await this.listener?.stop();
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
