package host

import (
	"fmt"
	"slices"
	"strings"
)

// AddGPUs adds those that the profile does not have yet.
func (p *Profile) AddGPUs(gpus ...GPU) {
	for _, gpu := range gpus {
		if !slices.Contains(p.GPUs, gpu) {
			p.GPUs = append(p.GPUs, gpu)
		}
	}
}

// MakeName makes a name from the GPUs and the driver's branch, such as "t4-535".
func (p *Profile) MakeName() string {
	var words []string
	for _, gpu := range p.GPUs {
		if word := gpu.Slug(); !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	switch {
	case len(words) > 0:
	case p.Runtime == RuntimeNone:
		words = append(words, "cpu")
	case p.HasGPU():
		words = append(words, "gpu")
	default:
		words = append(words, "host")
	}
	if !p.Driver.IsZero() {
		words = append(words, fmt.Sprint(p.Driver.Major()))
	}
	return strings.Join(words, "-")
}

// Distinguish numbers the profiles whose names are taken, since reports and baselines tell hosts apart by name.
func Distinguish(profiles []*Profile) {
	taken := map[string]bool{}
	for _, p := range profiles {
		for name, n := p.Name, 2; taken[p.Name]; n++ {
			p.Name = fmt.Sprintf("%s-%d", name, n)
		}
		taken[p.Name] = true
	}
}
