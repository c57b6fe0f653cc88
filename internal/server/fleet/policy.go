package fleet

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/imgcheck/imgcheck/internal/check"
	"github.com/imgcheck/imgcheck/internal/check/config"
	"github.com/imgcheck/imgcheck/internal/host"
	"github.com/imgcheck/imgcheck/internal/report"
)

// Policy is what holds for every image beside the hosts.
type Policy struct {
	FailOn     report.FailOn `json:"fail_on"` // overrides the config's
	ConfigName string        `json:"config_name"`
	Config     []byte        `json:"config"`
}

func (p Policy) parse() (*config.Config, error) {
	c, err := config.Parse(p.ConfigName, p.Config)
	if err != nil {
		return nil, err
	}
	c.FailOn = cmp.Or(p.FailOn, c.FailOn, report.FailOnError)
	aboutOneImage := len(c.Entries)+len(c.Imports)+len(c.HostPaths)+len(c.Hosts) > 0 || c.Entrypoint != nil || c.Command != nil ||
		c.Platform+c.WorkDir+c.User+c.Dockerfile+c.Baseline != "" || c.Strict ||
		slices.ContainsFunc(c.Mounts, func(m host.Mount) bool { return m.Dir != "" })
	if aboutOneImage {
		return nil, fmt.Errorf("%s: the service applies it to every image, so it may hold only ignores, fail_on, env, and mounts without a folder", p.ConfigName)
	}
	return c, nil
}

// Request describes a check against the hosts with the given names. The caller adds the image.
func (f *Fleet) Request(hosts []string) check.Request {
	return check.Request{
		Hosts:  slices.DeleteFunc(slices.Clone(f.Hosts), func(h *host.Profile) bool { return !slices.Contains(hosts, h.Name) }),
		FailOn: f.config.FailOn, Ignores: f.config.Ignores, Deployment: f.config.Deployment, GPUCode: true,
	}
}
