ARG GO_IMAGE=golang:1.27.5-bookworm
ARG DEBIAN_IMAGE=debian:12.11-slim

FROM $DEBIAN_IMAGE AS tools
RUN apt-get update && apt-get install --yes --no-install-recommends 'hyperfine=1.15.0-*'

FROM $GO_IMAGE AS build
ARG CGO_ENABLED=0
COPY --from=tools /usr/bin/hyperfine /usr/local/bin/
WORKDIR /source
COPY backends/lattigo/go.mod backends/lattigo/go.sum ./
RUN go mod download
COPY backends/lattigo .
RUN go build -trimpath -o /usr/local/bin/runner . && { go version && hyperfine --version; } >/toolchain

FROM $DEBIAN_IMAGE AS runner
COPY --from=build /usr/local/bin/hyperfine /usr/local/bin/runner /usr/local/bin/
COPY --from=build /toolchain /
USER 10001:10001
