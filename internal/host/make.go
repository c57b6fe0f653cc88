package host

import (
	"fmt"
	"slices"
	"strings"
)

// FromFlags returns the host that --gpu and --driver describe. Either may be empty.
func FromFlags(gpus []string, driver string) (*Profile, error) {
	p := &Profile{Runtime: RuntimeNVIDIA}
	for _, text := range gpus {
		found, err := ParseGPUs(text)
		if err != nil {
			return nil, fmt.Errorf("--gpu: %w", err)
		}
		p.AddGPUs(found...)
	}
	if driver = strings.TrimSpace(driver); driver != "" {
		var err error
		if p.Driver, err = ParseDriver(driver); err != nil {
			return nil, fmt.Errorf("--driver: %w", err)
		}
	}
	p.Name = p.MakeName()
	return p, nil
}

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
	case p.Mode() == RuntimeNone:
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
