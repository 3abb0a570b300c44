package deploy

import (
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/redial-webhooks/redial/internal/cli/daemon"
	"github.com/redial-webhooks/redial/internal/testenv"
)

const (
	chart     = "helm/redial"
	nameLabel = "app.kubernetes.io/name"
)

// An object has the fields that the tests read of any kind of Kubernetes object.
type object struct {
	Kind     string
	Metadata metadata
	Spec     struct {
		Selector  map[string]any
		Template  pod
		Ports     []struct{ Name, TargetPort string }
		Endpoints []endpoint
		Rules     []ingressRule
	}
}

type metadata struct {
	Name                string
	Labels, Annotations map[string]string
}

func helm(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	testenv.DependOn(t, chart, "testdata")
	return exec.Command(testenv.Program(t, "helm"), args...)
}

// render returns by their kinds the objects of a release with the values in testdata.
func render(t *testing.T, flags ...string) map[string]object {
	t.Helper()
	return parse(t, testenv.Run(t, helm(t, append([]string{"template", "hooks", chart, "--values", "testdata/values.yaml"}, flags...)...)))
}

func parse(t *testing.T, documents string) map[string]object {
	t.Helper()
	objects := make(map[string]object)
	for _, document := range strings.Split("\n"+documents, "\n---\n")[1:] {
		// By way of JSON, which matches a key to a field whatever its case.
		var tree any
		must(t, yaml.Unmarshal([]byte(document), &tree))
		text, err := json.Marshal(tree)
		must(t, err)
		var o object
		must(t, json.Unmarshal(text, &o))
		objects[o.Kind] = o
	}
	return objects
}

func TestTheChartMigratesAndStartsANodeThatAnswersItsProbes(t *testing.T) {
	t.Parallel()
	testenv.Run(t, helm(t, "lint", "--strict", chart))
	testenv.Run(t, helm(t, "lint", "--strict", chart, "--values", "testdata/values.yaml"))
	objects := render(t)
	existing := secrets{
		"postgres-app": {"uri": testenv.EmptyDatabase(t)},
		"redial": {
			"REDIAL_ADMIN_KEY":      testenv.AdminKey,
			"REDIAL_ENCRYPTION_KEY": testenv.EncryptionKey,
			"REDIAL_SMTP_URL":       testenv.NewMailSink(t).URL,
		},
	}

	migrated := testenv.Run(t, objects["Job"].Spec.Template.command(t, existing, variablesOf[daemon.Migrate]()))
	if !strings.Contains(migrated, "up to date") {
		t.Fatalf("the job printed %q", migrated)
	}
	nodes := objects["Deployment"].Spec.Template
	node := testenv.Start(t, nodes.command(t, existing, variablesOf[daemon.Serve]()))
	c := nodes.Spec.Containers[0]
	urls := map[string]string{
		c.portOf(t, "REDIAL_LISTEN"):         node.WaitForOutput(`"msg":"serving","url":"(.+?)"`)[1],
		c.portOf(t, "REDIAL_METRICS_LISTEN"): node.WaitForOutput(`"msg":"exporting metrics","url":"(http://[^/"]+)`)[1],
	}
	for _, probe := range []endpoint{c.StartupProbe.HTTPGet, c.LivenessProbe.HTTPGet, c.ReadinessProbe.HTTPGet} {
		testenv.Eventually(t, "the probe "+probe.Path, func() bool { return get(t, urls[probe.Port]+probe.Path).status == http.StatusOK })
	}

	service := make(map[string]string)
	for _, port := range objects["Service"].Spec.Ports {
		service[port.Name] = urls[port.TargetPort]
	}
	monitored := objects["ServiceMonitor"].Spec.Endpoints[0]
	if !strings.Contains(get(t, service[monitored.Port]+monitored.Path).text, "\nredial_database_up ") {
		t.Errorf("the service monitor finds no metrics at %v", monitored)
	}

	expectOnlyThePortal(t, objects["Ingress"].Spec.Rules, service)
}

func TestTheChartTakesEachSettingOfANode(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile(chart + "/values.schema.json")
	must(t, err)
	type schema struct{ Properties map[string]schema }
	var values schema
	must(t, json.Unmarshal(text, &values))

	// The chart sets the first three itself, and the image has no embedded database.
	taken := []string{"REDIAL_LISTEN", "REDIAL_METRICS_LISTEN", "REDIAL_PUBLIC_URL", "REDIAL_DATA_DIR", "REDIAL_POSTGRES_MIRROR"}
	taken = slices.AppendSeq(taken, maps.Keys(values.Properties["settings"].Properties))
	for name := range values.Properties["secrets"].Properties {
		taken = append(taken, name, name+"_FILE")
	}
	unmatched := variablesOf[daemon.Serve]()
	for _, name := range taken {
		if !unmatched[name] {
			t.Errorf("values.schema.json has %s, which a node does not read", name)
		}
		delete(unmatched, name)
	}
	for name := range unmatched {
		t.Errorf("values.schema.json lacks %s", name)
	}
}

func TestTheChartNamesAMistakenValue(t *testing.T) {
	t.Parallel()
	for value, mention := range map[string]string{
		"replicaCount=3":                         "'replicaCount' not allowed",
		"settings.REDIAL_PORTAL_NAM=Acme":        "'REDIAL_PORTAL_NAM' not allowed",
		"settings.REDIAL_ADMIN_KEY=plain":        "'REDIAL_ADMIN_KEY' not allowed",
		"env.REDIAL_ADMIN_KEY=plain":             "go in settings, secrets or publicURL",
		"publicURL=":                             "the ingress needs a publicURL",
		"publicURL=https://example.com/webhooks": "and no path",
	} {
		output, err := helm(t, "template", chart, "--values", "testdata/values.yaml", "--set", value).CombinedOutput()
		// Helm 3 words a schema's refusal in another way.
		worded := strings.NewReplacer("Additional property ", "'", " is not allowed", "' not allowed").Replace(string(output))
		if err == nil || !strings.Contains(worded, mention) {
			t.Errorf("with %s, Helm's error is %v, and its output lacks %q:\n%.500s", value, err, mention, output)
		}
	}
}

func TestAnUpgradeMigratesFirstUnlessItStopsTheNodes(t *testing.T) {
	t.Parallel()
	objects := render(t)
	job := objects["Job"]
	got := job.Metadata.Annotations["helm.sh/hook"]
	if got != "pre-install,pre-upgrade" {
		t.Errorf("the job's hooks are %q", got)
	}
	if job.Spec.Template.Metadata.Labels[nameLabel] == objects["Service"].Spec.Selector[nameLabel] {
		t.Error("the Service takes the job's pod for a node")
	}
	if render(t, "--set", "replicas=0")["Job"].Kind != "" {
		t.Error("the job would refuse the upgrade that stops the nodes")
	}
}

// Kubernetes refuses to change a Job's pod or a Deployment's selector.
func TestTheManifestCanBeAppliedOverTheReleasedOne(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("kubernetes.yaml")
	must(t, err)
	objects := parse(t, string(text))

	got := slices.Sorted(maps.Keys(objects))
	if !slices.Equal(got, []string{"Deployment", "PodDisruptionBudget", "Service"}) {
		t.Errorf("the manifest has %v", got)
	}
	for kind, o := range objects {
		if o.Metadata.Name != "redial" {
			t.Errorf("the %s is named %s", kind, o.Metadata.Name)
		}
	}
	released := map[string]any{"matchLabels": map[string]any{nameLabel: "redial"}}
	selector := objects["Deployment"].Spec.Selector
	if !reflect.DeepEqual(selector, released) {
		t.Errorf("the selector is %v, want %v", selector, released)
	}
}
