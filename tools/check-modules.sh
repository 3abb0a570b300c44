#!/usr/bin/env bash
# Uses the Go modules as their users do: by the Git URL, with no workspace. Run it under
# from-checkout.sh, with Go 1.24 on the PATH as go1.24.
set -euo pipefail
cd "$(dirname "$0")/.."
repository=github.com/redial-webhooks/redial commit=$(git rev-parse HEAD) root=$PWD
export CGO_ENABLED=0 GOFLAGS=-trimpath GOTOOLCHAIN=local
fail() {
  echo "$1" >&2
  exit 1
}

for module in gen sdk .; do
  go -C "$module" mod tidy -diff
done
# Here the SDK has the oldest Go and the oldest libraries that it allows.
go1.24 -C sdk test ./...

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R "$root/tools/testdata/application/." "$work"
cd "$work"
go1.24 mod download all
go1.24 list -m all | sort >before
go1.24 get "$repository/sdk@$commit"
go1.24 mod tidy
go1.24 list -m all | sort >after
go1.24 test ./...

grep -qx 'go 1.24.0' go.mod || fail "The SDK changed the application's go line."
changed=$(comm -23 before after)
[[ -z $changed ]] || fail "The SDK changed the application's modules: $changed"
gained=$(comm -13 before after | wc -l)
((gained < 15)) || fail "The SDK adds $gained modules to an application, and the limit is 14."
echo "An application on Go 1.24 keeps its modules, and gains $gained."

GOBIN=$work go install "$repository/cmd/redial@$commit"
./redial version
