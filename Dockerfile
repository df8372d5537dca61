# Debian rather than Alpine: the file lock has no build for musl. It needs Node, npm and a user `node`.
ARG BASE=node:26-trixie-slim

FROM $BASE AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM $BASE
COPY --from=build /app/package.json /app/package.json
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
RUN ln -s /app/dist/cmd/tiffin.js /usr/local/bin/tiffin && install -d -o node -g node /data

# Nothing is written outside /data, so the root file system can be read-only.
ENV NODE_ENV=production TSX_DISABLE_CACHE=1 NODE_DISABLE_COMPILE_CACHE=1
# Otherwise glibc keeps freed memory for each of Node's threads.
ENV MALLOC_ARENA_MAX=2
USER node
WORKDIR /data
VOLUME /data
EXPOSE 4195

# /ping rather than /ready: an outage of the destination is no reason to restart the buffer.
# A 401 also shows that the process answers.
HEALTHCHECK --interval=30s --timeout=5s --start-period=10s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:4195/ping').then((r) => process.exit(r.ok || r.status === 401 ? 0 : 1), () => process.exit(1))"]

# With no command, it runs /etc/tiffin/config.yaml.
ENTRYPOINT ["tiffin"]
