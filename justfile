# Tasks for working on Drover. docs/development.md explains them.

set shell := ["bash", "-euo", "pipefail", "-c"]
set positional-arguments

target := absolute_path(env("CARGO_TARGET_DIR", "target"))
# With the features of the workspace's tests, so that no dependency is compiled a second time.
xtask := "cargo build --quiet --locked --workspace --bin drover-xtask --example lease && " + quote(target / "debug" / "drover-xtask")
# Only the services are measured, so the program that drives them is not optimised.
cost := "cargo bench --workspace --locked --profile dev --bench cost -- " + quote(target / "dist")

[private]
default:
    @just --list

# Run every test that needs only the checkout
test *arguments:
    cargo test --workspace --locked "$@"

# Run the end-to-end tests that take minutes
long *arguments:
    cargo test --workspace --locked --test e2e -- --ignored --skip tools:: --skip chart:: --test-threads 3 "$@"

# Run the tests that need Helm, promtool and Go
tools:
    cargo test --workspace --locked --test e2e -- --ignored tools:: chart::

# Check formatting, lints the gRPC definitions and the scripts (needs buf, shellcheck, actionlint and Go)
lint:
    cargo fmt --all --check
    cargo clippy --workspace --all-targets --locked -- --deny warnings
    cargo clippy --workspace --test differential --test interop --test manifests --test pods --test soak --bench cost --locked -- --deny warnings
    buf lint proto
    shellcheck --external-sources .ci/run release/* tests/pods/{run,cluster} clients/go/system-go
    actionlint
    test -z "$(gofmt -l clients/go)"
    clients/go/system-go vet ./...
    planners_use=$(cargo tree --locked --package 'drover-*-plan' --edges normal --prefix none); ! grep -E '^(tokio|hyper|kube-client|drover-runtime) ' <<< "$planners_use"

# Check the dependencies' licences and sources (needs cargo-deny)
deny:
    cargo deny --locked check licenses sources bans

# Write the generated files again
generate:
    {{ xtask }} crds
    {{ xtask }} proto
    release/stamp
    buf generate proto --template clients/go/buf.gen.yaml --output clients/go

# Fail if a generated file is out of date
drift:
    {{ xtask }} crds --check
    {{ xtask }} proto --check
    release/stamp --check
    fresh=$(mktemp -d) && buf generate proto --template clients/go/buf.gen.yaml --output "$fresh" && diff -r "$fresh/v1" clients/go/v1 && rm -r "$fresh"

# Compare Drover's CRDs with a folder of Cluster API's
[no-cd]
conformance dir:
    {{ xtask }} conformance "$1"

# Apply Cluster API's sample manifests, from each folder in this one, to a real API server
[no-cd]
manifests dir:
    DROVER_MANIFESTS="$(cd "$1" && pwd)" cargo test --workspace --locked --test manifests

# Run Drover with Cluster API's own programs, taken from a folder
[no-cd]
interop dir *arguments:
    DROVER_INTEROP_DIR="$(cd "$1" && pwd)" cargo test --workspace --locked --test interop -- --test-threads 1 "${@:2}"

# Send the same objects through Cluster API's webhooks, taken from a folder, and through Drover's
[no-cd]
differential dir objects="10000":
    DROVER_INTEROP_DIR="$(cd "$1" && pwd)" DROVER_OBJECTS="$2" cargo test --workspace --locked --test differential -- --nocapture --test-threads 1

# Scale up and roll out on real processes, under seeded faults
soak *filter:
    cargo test --workspace --locked --test soak -- --nocapture --test-threads 1 "$@"

# Run many schedules of the seeded simulation
schedules count="20000" first="0" filter="invariants":
    #!/usr/bin/env bash
    set -euo pipefail
    # Services are not written to be dropped, and leave memory behind. So each batch gets a process.
    # The highest seeds go first, since the lowest have been run most often.
    for ((end = $2 + $1; end > $2; end -= 2000)); do
        DROVER_SEEDS="$((end - 2000 > $2 ? end - 2000 : $2))..$end" \
            cargo test --locked --quiet --profile schedules --package drover-schedules --test together "$3" -- --nocapture
    done

# Give each fuzzer this many seconds and a fresh seed
fuzz seconds="30" *filter:
    DROVER_FUZZ_SECONDS="$1" cargo test --workspace --locked --test fuzz -- --nocapture --test-threads 1 "${@:2}"

# Compare Drover's cost with that of Cluster API's manager, taken from a folder
[no-cd]
benchmark dir *arguments: services
    DROVER_INTEROP_DIR="$(cd "$1" && pwd)" {{ cost }} compare "${@:2}"

# Measure how Drover's cost per Machine grows with the fleet
growth *arguments: services
    {{ cost }} growth "$@"

# Measure how fast the limiter decides and grants
limiter *measures: services
    {{ cost }} limiter "$@"

# Measure what a hanging extension costs the Clusters that do not use it
hanging: services
    {{ cost }} hanging

# Measure an adaptive limit on a provider that fails when it is overloaded
adaptive: services
    {{ cost }} adaptive

[private]
services:
    cargo build --profile dist --locked --workspace --bins --exclude drover-cli --exclude drover-xtask

# Build a whole release: images, the command's archive, the chart, clusterctl's files, SBOMs and checksums
release dir="dist":
    release/all "$1"

# Build only the command's archive into dist/
dist:
    cargo build --profile dist --locked --package drover-cli
    mkdir -p dist && release/archive {{ quote(target / "dist" / "drover") }} dist

# Write only the files that clusterctl installs as the core provider (needs kubectl)
components dir="dist":
    release/components "$1"

# Run a release as Pods on a real kubelet, in private namespaces (needs root)
pods *tests: release
    tests/pods/run dist "$@"
