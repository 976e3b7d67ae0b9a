FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags=-s -o /xds ./cmd/xds

# The image also runs `xds capture`, which needs nft or iptables, and writes a gateway's bootstrap with sh.
FROM debian:trixie-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends iptables nftables \
 && rm -rf /var/lib/apt/lists/*
COPY --from=build /xds /usr/local/bin/xds
USER 65532:65532
ENTRYPOINT ["xds"]
CMD ["serve"]
