package internal_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/redial-webhooks/redial/"

// layers is the table of packages in docs/architecture.md, from the top. A package belongs to the
// longest entry that is the package or a folder above it.
var layers = []string{
	"cmd internal/testenv",
	"internal/cli",
	"internal/app",
	"internal/svix",
	"internal/web",
	"internal/manifest",
	"server jobs",
	"internal/account internal/publish internal/dispatch internal/recovery internal/operate internal/history",
	"internal/queue",
	"internal/destination internal/mail",
	"internal/store",
	"internal/schema internal/reference internal/keyring",
	"internal/policy internal/expression internal/signature",
	"internal/memory internal/turns internal/certificate internal/list internal/terminal",
	"internal/webhook",
	"sdk",
	"gen",
}

var (
	// The engine is what has, or leads to, a database.
	engine = strings.Fields(`internal/app server jobs internal/account internal/publish internal/dispatch internal/recovery
		internal/operate internal/history internal/queue internal/destination internal/mail internal/store`)
	// Clients reach the engine only through the API.
	clients = []string{"internal/cli", "internal/svix", "internal/web"}
	// These commands run a node.
	notClients = []string{"internal/cli/daemon", "internal/cli/demo", "internal/cli/throwaway"}
	// These have no database. Clients use them to check an address.
	notEngine = []string{"internal/destination/egress", "internal/destination/httpdest"}
)

func TestImportsPointDownAndClientsUseOnlyTheAPI(t *testing.T) {
	for _, root := range []string{"cmd", "internal", "jobs", "server"} {
		for file, imports := range importsUnder(t, root) {
			from := path.Dir(file)
			for _, to := range imports {
				ownEntry, ownLayer := placeOf(t, from)
				entry, layer := placeOf(t, to)
				if entry != ownEntry && layer <= ownLayer {
					t.Errorf("%s imports %s, which is not below it", file, to)
				}
				isClient := within(from, clients...) && !within(from, notClients...)
				if isClient && within(to, engine...) && !within(to, notEngine...) {
					t.Errorf("%s is a client of the API, and imports %s", file, to)
				}
			}
		}
	}
}

func within(pkg string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(pkg+"/", folder+"/") })
}

func placeOf(t *testing.T, pkg string) (entry string, layer int) {
	t.Helper()
	for entry = pkg; entry != "."; entry = path.Dir(entry) {
		layer = slices.IndexFunc(layers, func(entries string) bool { return slices.Contains(strings.Fields(entries), entry) })
		if layer >= 0 {
			return entry, layer
		}
	}
	t.Fatalf("%s is in no layer; add it here and to docs/architecture.md", pkg)
	return "", 0
}

// importsUnder returns the packages of this module that each file imports. It leaves out tests.
func importsUnder(t *testing.T, root string) map[string][]string {
	t.Helper()
	imports := make(map[string][]string)
	err := fs.WalkDir(os.DirFS(".."), root, func(file string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go") {
			return err
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), "../"+file, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range parsed.Imports {
			pkg, isOwn := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module)
			if isOwn {
				imports[file] = append(imports[file], pkg)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return imports
}
