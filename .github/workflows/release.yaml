# A tag such as v1.2.3 is a release. Nothing is published unless all of it has been built and tried.
# After a failure, run the failed jobs again. docs/development.md says what to do before the tag.
name: release

on:
  push:
    tags: ["v[0-9]*"]

permissions: {}

jobs:
  build:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0 # The modules' pins name earlier commits.
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache: false
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/install-programs >>"$GITHUB_PATH"
      - run: make check-modules
      - run: make check-release VERSION="$GITHUB_REF_NAME"
      - uses: actions/upload-artifact@v7
        with:
          name: dist
          path: dist
          if-no-files-found: error

  image-and-chart:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      packages: write
    steps:
      - uses: docker/setup-buildx-action@v4
      - uses: docker/login-action@v4
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      # With no context, the action builds the tag from Git.
      - uses: docker/build-push-action@v7
        with:
          file: deploy/Dockerfile
          build-args: VERSION=${{ github.ref_name }}
          platforms: linux/amd64,linux/arm64
          tags: ghcr.io/${{ github.repository }}:${{ github.ref_name }}
          sbom: true
          push: true
      - uses: actions/download-artifact@v8
        with:
          name: dist
          path: dist
      - name: Push the chart
        env:
          TOKEN: ${{ github.token }}
        run: |
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          helm push "dist/redial-${GITHUB_REF_NAME#v}.tgz" "oci://ghcr.io/$GITHUB_REPOSITORY_OWNER/charts"

  # Neither npm's version nor Go's can be replaced, so they wait for the image to build.
  npm:
    needs: image-and-chart
    runs-on: ubuntu-24.04
    permissions:
      id-token: write # For the package's provenance.
    steps:
      - uses: actions/setup-node@v6
        with:
          node-version: 24
          registry-url: https://registry.npmjs.org
      - uses: actions/download-artifact@v8
        with:
          name: dist
          path: dist
      - name: Publish the package
        env:
          NODE_AUTH_TOKEN: ${{ secrets.NPM_TOKEN }}
          CHANNEL: ${{ contains(github.ref_name, '-') && 'next' || 'latest' }}
        run: npm publish "./dist/redial-webhooks-sdk-${GITHUB_REF_NAME#v}.tgz" --access public --provenance --tag "$CHANNEL"

  modules-and-archives:
    needs: npm
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v6
      - name: Tag the Go modules
        run: git push --atomic origin "HEAD:refs/tags/gen/$GITHUB_REF_NAME" "HEAD:refs/tags/sdk/$GITHUB_REF_NAME"
      - uses: actions/download-artifact@v8
        with:
          name: dist
          path: dist
      - name: Publish the files
        env:
          GH_TOKEN: ${{ github.token }}
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: |
          gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --prerelease="$PRERELEASE" \
            --notes "Before you upgrade, read the [changelog]($GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME/CHANGELOG.md)."
