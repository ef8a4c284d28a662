# One function as a static binary on scratch. docs/containers.md has the commands.
#
# FUNCTION is the name of a directory in functions/.
# The default target compiles it. The target `prebuilt` takes it from target/static.

ARG BUILDER=rust:1.95-bookworm

FROM ${BUILDER} AS build
ARG FUNCTION
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/cache,sharing=locked \
    CARGO_TARGET_DIR=/cache scripts/build-static /out "${FUNCTION:?pass --build-arg FUNCTION=NAME}"

FROM scratch AS base
ARG FUNCTION
ARG VERSION=unknown
ARG REVISION=unknown
LABEL org.opencontainers.image.title="kweave-${FUNCTION}" \
      org.opencontainers.image.description="The KRM function kweave-${FUNCTION}; --help prints its manual" \
      org.opencontainers.image.version="${VERSION}" \
      org.opencontainers.image.revision="${REVISION}" \
      org.opencontainers.image.licenses="Apache-2.0"
# kpt asks for `nobody` by name. Kubernetes can check runAsNonRoot only against a number.
COPY scripts/image/passwd scripts/image/group /etc/
COPY LICENSE /
USER 65534:65534
ENTRYPOINT ["/function"]

FROM base AS prebuilt
ARG FUNCTION
COPY target/static/kweave-${FUNCTION} /function

FROM base
ARG FUNCTION
COPY --from=build /out/kweave-${FUNCTION} /function
