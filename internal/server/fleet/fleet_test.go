package fleet

import (
	"fmt"
	"testing"

	"github.com/imgcheck/imgcheck/internal/host/profile"
	"github.com/imgcheck/imgcheck/internal/server/registries"
	"github.com/imgcheck/imgcheck/internal/server/store"
)

const profiles = "{name: t4-535, arch: amd64, gpus: [T4], driver: 535}\n---\n{name: t4-580, arch: amd64, gpus: [T4], driver: 580}\n---\n{name: arm, arch: arm64}"

var (
	index = &registries.Content{Digest: "index", Manifests: map[string]string{"linux/amd64": "amd", "linux/arm64": "arm"}}
	part  = &registries.Content{Digest: "amd", Manifests: map[string]string{"linux/amd64": "amd"}, Part: true}
)

func newFleet(t *testing.T, profiles string, policy Policy, routes ...string) *Fleet {
	t.Helper()
	hosts, err := profile.Parse("hosts", []byte(profiles))
	if err != nil {
		t.Fatal(err)
	}
	f, err := New(hosts, routes, policy)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestPlan(t *testing.T) {
	f := newFleet(t, profiles, Policy{}, " ml/* = t4-* ; ml/edge=arm", "r.example/a.b=arm,t4-580\nscratch/*=")
	for _, c := range []struct {
		repository string
		content    *registries.Content
		want       string
	}{
		{"web", index, "index [t4-535 t4-580 arm] true"},
		{"web", part, "amd [t4-535 t4-580] true"},
		{"ml/deep/train", index, "amd [t4-535 t4-580] true"},
		{"ml/edge", index, "amd [t4-535 t4-580] true"},
		{"a.b", index, "index [t4-580 arm] true"},
		{"axb", index, "index [t4-535 t4-580 arm] true"},
		{"scratch/try", index, " [] false"},
	} {
		plan, applies := f.Plan("r.example", c.repository, c.content)
		if got := fmt.Sprintf("%s %v %t", plan.Digest, plan.Hosts, applies); got != c.want {
			t.Errorf("%s@%s: got %s, want %s", c.repository, c.content.Digest, got, c.want)
		}
	}
}

func TestKeysAreEqualForTheSameWork(t *testing.T) {
	key := func(f *Fleet, content *registries.Content) string {
		plan, _ := f.Plan("r.example", "app", content)
		return plan.Key
	}
	const t4 = "{name: t4-535, arch: amd64, gpus: [T4], driver: 535}"
	want := key(newFleet(t, t4, Policy{}), part)
	for name, c := range map[string]struct {
		key  string
		same bool
	}{
		"the index of the part":     {key(newFleet(t, t4, Policy{}), index), true},
		"hosts that do not apply":   {key(newFleet(t, profiles, Policy{}, "*=t4-535"), part), true},
		"a host more":               {key(newFleet(t, profiles, Policy{}), part), false},
		"another driver, same name": {key(newFleet(t, "{name: t4-535, arch: amd64, gpus: [T4], driver: 550}", Policy{}), part), false},
		"a stricter gate":           {key(newFleet(t, t4, Policy{FailOn: "warning"}), part), false},
		"another environment":       {key(newFleet(t, t4, Policy{Config: []byte("env: {A: b}")}), part), false},
	} {
		if (c.key == want) != c.same {
			t.Errorf("%s: want the same key: %t", name, c.same)
		}
	}
}

func TestAResultIsKeyedByItsOwnHostAndTheDeployment(t *testing.T) {
	key := func(profiles, config string) store.Key {
		f := newFleet(t, profiles, Policy{Config: []byte(config)})
		return f.ResultKey(f.Hosts[0], "amd")
	}
	const t4 = "{name: t4-535, arch: amd64, gpus: [T4], driver: 535}"
	if key(t4, "") != key(profiles, "") {
		t.Error("other hosts change the key")
	}
	for config, same := range map[string]bool{"fail_on: warning": true, "env: {A: b}": false, "mounts: [/data]": false} {
		if (key(t4, config).Deployment == key(t4, "").Deployment) != same {
			t.Errorf("%s: want the same deployment: %t", config, same)
		}
	}
}
