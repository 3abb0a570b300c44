BIN := .cache/bin
NODE_MODULES := node_modules/.package-lock.json
BUF := node_modules/.bin/buf
GOLANGCI_LINT_VERSION := v2.12.2
GOLANGCI_LINT := $(BIN)/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint
# The linter's cache holds absolute paths, so a shared one fails once another checkout is deleted.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.cache/golangci-lint
GENERATORS := $(BIN)/sqlc $(BIN)/protoc-gen-go $(BIN)/protoc-gen-connect-go $(BIN)/templ
APIDOC := $(BIN)/protoc-gen-apidoc
VALIDATE_PROTO := .cache/proto/buf/validate/validate.proto

# RACE=-race, which CI sets, needs a C compiler and takes half as long again.
RACE ?=
# The three modules of go.work. The tools are a fourth, outside it.
PACKAGES := ./... ./gen/... ./sdk/...
TOOLS_GO := GOWORK=off go -C tools
# Built as the binary is, the tests share its compiled packages. "make lint" runs vet.
GO_TEST := $(if $(RACE),,CGO_ENABLED=0) go test -trimpath $(RACE) -parallel 4 -vet=off
BENCH ?= .
FAULTS ?= 100
SEED ?= 1
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
# npm and Helm need a semantic version, so a commit before the first tag is v0.0.0-gCOMMIT.
VERSION ?= $(shell (git describe --tags --match 'v[0-9]*' --always --dirty 2>/dev/null || echo dev) | sed 's/^[0-9a-f]\{4\}/g&/; s/^[^v]/v0.0.0-&/')
STAMP = -X github.com/redial-webhooks/redial/internal/cli.version=$(VERSION)
RENDER_MANIFEST := helm template redial deploy/helm/redial --no-hooks --kube-version 1.30.0 \
	--set image.repository=registry.example.com/redial,image.tag=VERSION,publicURL=https://webhooks.example.com
# The API as it was last released.
API_BASELINE := proto/baseline.binpb

.DELETE_ON_ERROR:
.PHONY: help build dist release check-release manifest check-deploy test quick chaos bench lint breaking baseline generate check-generated pin check-modules clean

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/redial
	CGO_ENABLED=0 go build -trimpath -ldflags '$(STAMP)' -o bin/redial ./cmd/redial

dist: ## Build an archive in dist/ for each of PLATFORMS
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		name=redial-$(VERSION)-$$platform; \
		CGO_ENABLED=0 GOOS=$${platform%-*} GOARCH=$${platform#*-} go build -trimpath -ldflags '-s -w $(STAMP)' -o dist/$$name/redial ./cmd/redial; \
		cp -R LICENSE README.md CHANGELOG.md docs deploy dist/$$name; \
		tar -C dist --exclude '*.env' --exclude '*_test.go' --exclude testdata -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	cd dist && shasum -a 256 *.tar.gz > SHA256SUMS

release: dist $(NODE_MODULES) ## Add the npm package, the chart and lists of components to dist/; needs helm and syft
	tools/package.sh $(VERSION)

check-release: release ## Build a release, and deliver an event with it outside the checkout
	tools/check-release.sh $(VERSION)

manifest: ## Write deploy/kubernetes.yaml from the Helm chart
	rendered=$$($(RENDER_MANIFEST)) && echo "$$rendered" | cat deploy/helm/manifest-header.yaml - > deploy/kubernetes.yaml

check-deploy: manifest ## Fail if deploy/kubernetes.yaml is stale, or if actionlint or shellcheck finds a fault
	@git diff --exit-code -- deploy/kubernetes.yaml || { echo 'It was stale and has been written again: commit it.'; exit 1; }
	actionlint
	shellcheck .ci/* tools/*.sh

test: $(NODE_MODULES) ## Run all tests, Go and TypeScript; they start their own PostgreSQL. RACE=-race adds the race detector
	$(GO_TEST) -timeout 40m $(PACKAGES)

quick: ## Run all but the slow tests
	$(GO_TEST) -short $(PACKAGES)

chaos: ## Break three nodes and their database under load, and check that nothing is lost; FAULTS=1000 SEED=2
	go test ./chaos -v -count 1 -timeout 0 -faults $(FAULTS) -seed $(SEED)

bench: ## Measure against the last release (20 to 30 minutes); BENCH=SingleFar picks one, and docs/development.md lists BENCHFLAGS
	go test ./bench -v -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 0 $(BENCHFLAGS)

lint: $(GOLANGCI_LINT) $(NODE_MODULES) $(VALIDATE_PROTO) ## Run go vet, golangci-lint, buf lint, Biome and tsc
	go vet $(PACKAGES)
	$(TOOLS_GO) vet ./...
	$(GOLANGCI_LINT) run $(PACKAGES)
	cd tools && GOWORK=off ../$(GOLANGCI_LINT) run
	$(BUF) lint
	$(BUF) format --diff --exit-code proto
	npm run lint

breaking: $(NODE_MODULES) $(VALIDATE_PROTO) ## Fail if proto/ would break a client of the last release
	$(BUF) breaking proto --against $(API_BASELINE) --exclude-imports

baseline: $(NODE_MODULES) $(VALIDATE_PROTO) ## Record proto/ as released, for make breaking
	$(BUF) build proto --exclude-source-info -o $(API_BASELINE)

generate: $(GENERATORS) $(APIDOC) $(NODE_MODULES) $(VALIDATE_PROTO) ## Regenerate code, OpenAPI and the API reference from proto/, the SQL and the templates
	rm -rf gen/*/ sdk/typescript/src/gen docs/reference
	$(BUF) generate
	rm -f internal/store/*.gen.go internal/queue/internal/queuedb/*.gen.go
	$(BIN)/sqlc generate
	$(BIN)/templ generate -path internal/web

check-generated: generate ## Fail if the generated code in Git is stale
	@if git status --porcelain -- gen docs/reference sdk/typescript/src/gen '*.gen.go' '*_templ.go' | grep '^.[^ ]'; then \
		echo 'These files were stale and have been regenerated: commit them.'; exit 1; fi

pin: ## After committing a change in gen/ or sdk/, require that commit in go.mod, and commit this
	tools/pin.sh

check-modules: ## Fail if a pin is stale, or if the SDK or the binary cannot be had from a Git URL; needs go1.24
	tools/pin.sh --check
	tools/from-checkout.sh tools/check-modules.sh

clean: ## Remove the binary and the installed tools
	rm -rf bin dist .cache node_modules sdk/typescript/build sdk/typescript/dist examples/typescript/dist

$(GENERATORS): tools/go.mod
	CGO_ENABLED=0 GOBIN="$(CURDIR)/$(BIN)" $(TOOLS_GO) install tool
	@touch $(GENERATORS)

$(APIDOC): tools/go.mod $(wildcard tools/protoc-gen-apidoc/*)
	$(TOOLS_GO) build -o "$(CURDIR)/$@" ./protoc-gen-apidoc
	@touch $@

$(GOLANGCI_LINT):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

$(NODE_MODULES): package-lock.json
	npm ci --no-audit --no-fund
	@touch $@

$(VALIDATE_PROTO): tools/go.mod tools/validateproto/main.go
	@mkdir -p $(@D)
	$(TOOLS_GO) run ./validateproto > $@
