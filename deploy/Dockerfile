# From the repository's root: docker build --file deploy/Dockerfile --tag crashlab:0.2.0 .

FROM node:22-bookworm-slim AS node

FROM python:3.11-slim-bookworm AS base
ENV PATH=/opt/crashlab/venv/bin:$PATH \
    CRASHLAB_CACHE_DIR=/opt/crashlab/cache

FROM base AS build
COPY --from=node /usr/local/bin/node /usr/local/bin/
COPY --from=node /usr/local/lib/node_modules/npm /usr/local/lib/node_modules/npm
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm && pip install --no-cache-dir uv
ENV UV_PROJECT_ENVIRONMENT=/opt/crashlab/venv \
    UV_COMPILE_BYTECODE=1 \
    UV_LINK_MODE=copy
WORKDIR /source
COPY pyproject.toml uv.lock ./
RUN uv sync --locked --no-dev --no-install-project
COPY . .
RUN uv sync --locked --no-dev --no-editable
# Anvil and Uniswap's bytecode go into the image, so that no container downloads anything.
RUN crashlab setup

FROM base
LABEL org.opencontainers.image.title=crashlab \
      org.opencontainers.image.version=0.2.0
COPY --from=build /opt/crashlab /opt/crashlab
ENV HOME=/tmp
USER 65532:65532
EXPOSE 8787 50051 9464
ENTRYPOINT ["crashlab"]
CMD ["--help"]
