# A pawl worker with git and Claude Code. Add the tools that your checks need to the last stage.
FROM golang:1.26.8-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -buildvcs=false -ldflags='-s -w' -o /pawl ./cmd/pawl

FROM node:22.20.0-bookworm-slim
ARG CLAUDE_CODE_VERSION=2.1.358
ARG UID=1000
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git make openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && npm install -g "@anthropic-ai/claude-code@${CLAUDE_CODE_VERSION}" \
    && npm cache clean --force \
    && git config --system safe.directory /repo \
    && useradd --create-home --non-unique --uid "${UID}" pawl
COPY --from=build /pawl /usr/local/bin/pawl
# Claude Code refuses to skip its permission prompts as root.
USER pawl
ENV HOME=/home/pawl PAWL_HOME=/home/pawl/state
CMD ["pawl", "service", "run"]
