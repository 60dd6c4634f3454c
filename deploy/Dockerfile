# From the repository's root: docker build -f deploy/Dockerfile -t hookbus:local .

FROM node:22-slim AS pack
WORKDIR /src
COPY . .
RUN npm ci --ignore-scripts --no-audit --no-fund
RUN npm pack && mv hookbus-*.tgz hookbus.tgz

FROM node:22-slim AS install
WORKDIR /app
COPY --from=pack /src/hookbus.tgz hookbus.tgz
RUN echo '{"private": true}' > package.json && npm install --ignore-scripts --no-audit --no-fund ./hookbus.tgz

FROM node:22-slim
WORKDIR /app
COPY --from=install /app/node_modules node_modules
# The demo's agent and hooks. Put your own here, or in an image that starts from this one.
COPY services/demo/src/example example
ENV NODE_ENV=production
ENV PATH=/app/node_modules/.bin:$PATH
# The "node" user, by number so that Kubernetes can tell that it is not root.
USER 1000:1000
ENTRYPOINT ["hookbus"]
CMD ["--help"]
