# From the top of the repository:  docker build -f deploy/katib/Dockerfile -t rehearse-katib .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# An experiment with no volume keeps its state in the image's own data directory, as whatever user
# the pod has. A volume hides rehearse.no-volume, so the service can tell whether it was given one.
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /image/rehearse ./cmd/rehearse \
 && mkdir -p -m 777 /image/opt/katib/data \
 && touch /image/opt/katib/data/rehearse.no-volume

FROM scratch
COPY --from=build /image/ /
# Root, as in Katib's own images. A new volume belongs to root and Katib sets no fsGroup, and
# trials may save checkpoints that only their own user can read.
USER 0:0
# Collect garbage harder before Katib's default limit of 100 MiB is reached.
ENV GOMEMLIMIT=80MiB
EXPOSE 6789
ENTRYPOINT ["/rehearse", "katib", "serve"]
