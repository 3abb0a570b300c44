package deploy

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/redial-webhooks/redial/internal/testenv"
)

// A pod has the fields of Kubernetes' template of a pod that decide how its program starts.
type pod struct {
	Metadata metadata
	Spec     struct {
		Containers []container
		Volumes    []struct {
			Name   string
			Secret struct{ SecretName string }
		}
	}
}

type container struct {
	Args         []string
	Env          []struct{ Name, Value string }
	VolumeMounts []struct{ Name, MountPath string }
	Ports        []struct {
		Name          string
		ContainerPort int
	}
	StartupProbe, LivenessProbe, ReadinessProbe struct{ HTTPGet endpoint }
}

type endpoint struct{ Port, Path string }

// secrets are Kubernetes' Secrets, by their names and then by their keys.
type secrets map[string]map[string]string

// command prepares the real binary as the pod would run it, but with its mounts under a
// temporary folder and with free ports. It fails the test if the pod sets a variable of
// Redial's that is not among those that its command reads.
func (p pod) command(t *testing.T, existing secrets, read map[string]bool) *exec.Cmd {
	t.Helper()
	root, c := t.TempDir(), p.Spec.Containers[0]
	volumes := make(map[string]map[string]string)
	for _, volume := range p.Spec.Volumes {
		volumes[volume.Name] = existing[volume.Secret.SecretName]
	}
	var moves []string
	for _, mount := range c.VolumeMounts {
		dir := filepath.Join(root, mount.MountPath)
		must(t, os.MkdirAll(dir, 0o700))
		for key, value := range volumes[mount.Name] {
			must(t, os.WriteFile(filepath.Join(dir, key), []byte(value), 0o400))
		}
		moves = append(moves, mount.MountPath, dir)
	}
	for _, port := range c.Ports {
		moves = append(moves, fmt.Sprint(":", port.ContainerPort), "127.0.0.1:0")
	}

	moved := strings.NewReplacer(moves...)
	var variables []string
	for _, variable := range c.Env {
		if strings.HasPrefix(variable.Name, "REDIAL_") && !read[variable.Name] {
			t.Errorf("the chart sets %s, which redial %s does not read", variable.Name, c.Args)
		}
		variables = append(variables, variable.Name+"="+moved.Replace(variable.Value))
	}
	return testenv.Command(t, variables, c.Args...)
}

// portOf returns the name of the container's port that a variable tells the node to listen on.
func (c container) portOf(t *testing.T, name string) string {
	t.Helper()
	for _, variable := range c.Env {
		for _, port := range c.Ports {
			if variable.Name == name && variable.Value == fmt.Sprint(":", port.ContainerPort) {
				return port.Name
			}
		}
	}
	t.Fatalf("%s is none of the container's ports, on all of its addresses", name)
	return ""
}

// variablesOf returns the variables that a command of the binary reads, with their _FILE twins.
func variablesOf[Command any]() map[string]bool {
	read := make(map[string]bool)
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Command]()) {
		name := field.Tag.Get("env")
		if name != "" {
			read[name] = true
		}
		_, secret := field.Tag.Lookup("secret")
		if secret {
			read[name+"_FILE"] = true
		}
	}
	return read
}
