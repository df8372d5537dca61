/** Answers each request with its body. */
const [host, port] = JSON.parse(process.argv[2]).input.http_server.address.split(':');
require('node:http')
  .createServer((request, response) => request.once('data', (body) => response.end(body)))
  .listen(Number(port), host);
