# From the top of the repository:  docker build -f deploy/katib/Dockerfile -t rehearse-katib .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /image/rehearse ./cmd/rehearse \
 && mkdir -p /volume/data

FROM scratch
COPY --from=build /image/rehearse /rehearse
# The service needs somewhere to write even when the experiment has no volume.
COPY --from=build --chown=65532:65532 /volume /opt/katib
USER 65532:65532
# Collect garbage harder before Katib's default limit of 100 MiB is reached.
ENV GOMEMLIMIT=80MiB
EXPOSE 6789
ENTRYPOINT ["/rehearse", "katib", "serve"]
