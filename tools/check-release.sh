#!/usr/bin/env bash
# Uses the release in dist/ as someone would who has downloaded it, outside the checkout.
set -euo pipefail
cd "$(dirname "$0")/.."
tag=$1 version=${1#v} name=redial-$1-$(go env GOHOSTOS)-$(go env GOHOSTARCH)
fail() {
  echo "$1" >&2
  exit 1
}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp dist/* "$work"
mkdir "$work/project"
cp tools/testdata/deliver.mjs "$work/project"
cd "$work"

shasum -a 256 --check SHA256SUMS
diff <(awk '{ print $2 }' SHA256SUMS) <(ls redial-*) || fail 'SHA256SUMS leaves a file out.'
grep -q 'pkg:golang/github.com/jackc/pgx' "$name.spdx.json" || fail "The archive's list of components lacks pgx."
grep -q 'pkg:npm/%40connectrpc/connect@' "redial-webhooks-sdk-$version.spdx.json" || fail "The npm package's list of components lacks Connect."
[[ $(helm template "redial-$version.tgz") == *"/redial:$tag\""* ]] || fail "The chart does not run the image $tag."

tar -xzf "$name.tar.gz"
[[ $("$name/redial" version) == "redial $tag" ]] || fail "The binary's version is not $tag."

cd project
npm init --yes >/dev/null
npm install --prefer-offline --no-audit --no-fund "../redial-webhooks-sdk-$version.tgz"
npm ls "@redial-webhooks/sdk@$version" || fail "The npm package's version is not $version."
node deliver.mjs "$work/$name/redial"
