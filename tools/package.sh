#!/usr/bin/env bash
# Adds to the archives in dist/ the rest of a release: the npm package, the chart, a list of
# components for each archive and for the npm package, and the checksums of them all.
set -euo pipefail
cd "$(dirname "$0")/.."
if [[ ! $1 =~ ^v[01]\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$ ]]; then
  echo "$1 is no version such as v1.2.3 or v1.2.3-rc.1. From v2 on, Go needs other module paths." >&2
  exit 1
fi
tag=$1 version=${1#v} dist=$PWD/dist
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for archive in dist/*.tar.gz; do
  name=${archive%.tar.gz}
  SYFT_CHECK_FOR_APP_UPDATE=false syft scan "file:$archive" --quiet --source-name "${name#dist/}" --source-version "$tag" --output "spdx-json=$name.spdx.json"
done

helm package deploy/helm/redial --version "$version" --app-version "$tag" --destination dist

# The npm package gets its version in a copy, so that the checkout stays as it is.
npm pack --loglevel warn --workspace sdk/typescript --pack-destination "$work"
tar -C "$work" -xzf "$work"/*.tgz
cp LICENSE package-lock.json "$work/package"
cd "$work/package"
npm pkg set "version=$version"
npm pkg delete scripts devDependencies
npm pack --loglevel warn --pack-destination "$dist"
# This cuts the repository's lock file down to the package's own dependencies.
npm install --loglevel warn --package-lock-only --prefer-offline --no-audit --no-fund
npm sbom --package-lock-only --sbom-format spdx --sbom-type library >"$dist/redial-webhooks-sdk-$version.spdx.json"

cd "$dist"
shasum -a 256 redial-* >SHA256SUMS
