package nvidia

import (
	"reflect"
	"strings"
	"testing"
)

func TestEvaluate(t *testing.T) {
	const image = "cuda>=12.4 brand=tesla,driver>=470,driver<471 brand=nvidia,driver>=535,driver<536"
	for _, c := range []struct {
		expression, driver, gpu string
		want                    Ruling
	}{
		{image, "550.54.14", "RTX 3090", Met},
		{image, "535.261.03", "T4", Met},
		{image, "535", "T4", Met},
		{image, "470.256.02", "V100", Met},
		{image, "470.256.02", "T4", Unmet}, // its brand is nvidia, whatever its name
		{image, "535.261.03", "RTX 3090", Unmet},
		{image, "545.23.08", "T4", Unmet},
		{image, "535.261.03", "sm_75", Undecided},
		{image, "545.23.08", "sm_75", Unmet},
		{image, "535.261.03", "", Met},
		{image, "", "T4", Undecided},
		{image, "999.1", "RTX 3090", Met},
		{"cuda>=99", "999.1", "T4", Undecided},
		{"brand=tesla", "450.80.02", "T4", Undecided},
		{"driver=535", "535.104.05", "T4", Unmet},
		{"driver<=535", "535.104.05", "T4", Unmet},
		{"driver=535.104.5.0", "535.104.05", "T4", Met},
		{"driver>=535.104", "535", "T4", Undecided},
		{"driver!=535.104", "535", "T4", Undecided},
		{"driver>535", "535", "T4", Met},
		{"CUDA>12,Brand!=GeForce,arch<8", "535.104.05", "T4", Met},
		{"cuda>=12.10", "575.57.08", "T4", Unmet},
		{"arch>=8.0", "535", "T4", Unmet},
		{"arch>=8.0", "535", "", Met},
		{"", "535", "T4", Met},
		{"  ,cuda>=11,,  ", "535", "T4", Met},
		{"cuda>=13 , cuda>=11", "535", "T4", Unmet},
		{"brand!geforce", "535", "T4", Met},
		{"cuda==12.2", "535", "T4", Invalid},
		{"cuda >= 12", "535", "T4", Invalid},
		{"cuda>=", "535", "T4", Invalid},
		{"cuda>=12.x", "535", "T4", Invalid},
		{"brand>tesla", "535", "T4", Invalid},
		{"memory>16", "535", "T4", Invalid},
		{"cuda>=11 nonsense", "535", "T4", Met},
		{"cuda>=13,nonsense", "535", "T4", Unmet},
		{"cuda>=13 nonsense", "535", "T4", Invalid},
		{"cuda>=13 nonsense", "", "T4", Undecided},
	} {
		var gpu *GPU
		if c.gpu != "" {
			found, err := FindGPU(c.gpu)
			if err != nil {
				t.Fatal(err)
			}
			gpu = &found
		}
		if got, _ := (Requirement{Expression: c.expression}).Evaluate(parsed(t, c.driver), gpu); got != c.want {
			t.Errorf("%q on driver %q and GPU %q: got %d, want %d", c.expression, c.driver, c.gpu, got, c.want)
		}
	}
	if got := (Requirement{Expression: image}).Branches(); !reflect.DeepEqual(got, []int{470, 535}) {
		t.Errorf("Branches() = %v", got)
	}
}

func TestRequirements(t *testing.T) {
	for env, want := range map[string][]Requirement{
		"NVIDIA_REQUIRE_ARCH=arch>=8 NVIDIA_REQUIRE_JETPACK=csv-mounts=all": {{"NVIDIA_REQUIRE_ARCH", "arch>=8"}},
		"CUDA_VERSION=12.4.1": {{"CUDA_VERSION", "cuda>=12.4"}},
		"CUDA_VERSION=124":    {{"CUDA_VERSION", "cuda>=124.0"}},
		"CUDA_VERSION=cu124":  {{"CUDA_VERSION", "CUDA_VERSION=cu124"}},
		"CUDA_VERSION=12.4.1 NVIDIA_REQUIRE_CUDA=cuda>=12":     {{"NVIDIA_REQUIRE_CUDA", "cuda>=12"}},
		"CUDA_VERSION=12.4.1 NVIDIA_DISABLE_REQUIRE=1":         nil,
		"NVIDIA_REQUIRE_X=cuda>=12 NVIDIA_DISABLE_REQUIRE=yes": {{"NVIDIA_REQUIRE_X", "cuda>=12"}},
	} {
		if got := Requirements(strings.Fields(env)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %q, want %q", env, got, want)
		}
	}
}

// FuzzEvaluate holds that knowing less of a host can only turn an outcome into Undecided.
func FuzzEvaluate(f *testing.F) {
	f.Add("cuda>=12.4 brand=tesla,driver>=470,driver<471 brand=nvidia,driver>=535,driver<536")
	f.Add("arch!=7.5 driver=535.104.05,,x ,")
	whole, branch, t4 := parsed(f, "535.104.05"), parsed(f, "535"), &GPU{"T4", 75, "nvidia"}
	f.Fuzz(func(t *testing.T, expression string) {
		r := Requirement{Expression: expression}
		r.Branches()
		exact, _ := r.Evaluate(whole, t4)
		byBranch, _ := r.Evaluate(branch, &GPU{SM: 75})
		blind, _ := r.Evaluate(parsed(t, ""), &GPU{})
		if exact == Undecided || byBranch != exact && byBranch != Undecided || blind != exact && blind != Undecided {
			t.Errorf("exact %d, by branch %d, blind %d", exact, byBranch, blind)
		}
	})
}
