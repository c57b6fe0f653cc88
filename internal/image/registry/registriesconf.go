package registry

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
)

// A registryTable is a [[registry]] of containers-registries.conf(5), which Podman and CRI-O read.
type registryTable struct {
	Prefix, Location  string
	Insecure, Blocked bool
	DigestOnly        bool `toml:"mirror-by-digest-only"`
	Mirror            []struct {
		Location string
		Insecure bool
		PullFrom string `toml:"pull-from-mirror"`
	}
	file string
}

// registriesConfFiles lists the main file and its drop-ins. A later one overrides an earlier one.
func registriesConfFiles() []string {
	var files []string
	main := os.Getenv("CONTAINERS_REGISTRIES_CONF")
	for _, dir := range configDirs() {
		file := filepath.Join(dir, "containers", "registries.conf")
		dropIns, _ := filepath.Glob(filepath.Join(file+".d", "*.conf"))
		files = append(dropIns, files...)
		// The user's own file hides the system's, with its drop-ins.
		if _, err := os.Stat(file); err == nil && main == "" {
			return append([]string{file}, files...)
		}
	}
	return append([]string{main}, files...)
}

func fromRegistriesConf(ref name.Reference, own endpoint) ([]endpoint, error) {
	full := registryName(ref) + "/" + ref.Context().RepositoryStr() + ":" + ref.Identifier()
	_, byDigest := ref.(name.Digest)
	if byDigest {
		full = registryName(ref) + "/" + ref.Context().RepositoryStr() + "@" + ref.Identifier()
	}
	var best *registryTable
	for _, file := range registriesConfFiles() {
		text, err := readSettings(file)
		if err != nil {
			return nil, err
		}
		var settings struct{ Registry []*registryTable }
		if _, err := decodeTOML(file, text, &settings); err != nil {
			return nil, err
		}
		for _, table := range settings.Registry {
			table.file, table.Prefix = file, strings.TrimRight(cmp.Or(table.Prefix, table.Location), "/")
			if table.Prefix == "" || strings.Contains(table.Prefix, "://") {
				return nil, fmt.Errorf("%s: a [[registry]] needs a prefix or a location of the form HOST[:PORT][/NAMESPACE], not %q", file, table.Prefix)
			}
			longest := best == nil || len(table.Prefix) >= len(best.Prefix)
			if longest && matchedLength(table.Prefix, full) > 0 {
				best = table
			}
		}
	}
	if best == nil {
		return nil, nil
	}
	return best.endpoints(full, byDigest, own)
}

// matchedLength returns how much of a reference a prefix, such as host/team or *.example.com, stands for.
func matchedLength(prefix, reference string) int {
	host, _, _ := strings.Cut(reference, "/")
	if domain, wildcard := strings.CutPrefix(prefix, "*"); wildcard && strings.HasSuffix(hostname(host), domain) {
		return len(hostname(host))
	}
	separators := "/:@"
	if len(prefix) < len(host) {
		separators = "" // the same name on another port is another registry
	}
	if rest, ok := strings.CutPrefix(reference, prefix); ok && (rest == "" || strings.Contains(separators, rest[:1])) {
		return len(prefix)
	}
	return 0
}

func (t *registryTable) endpoints(reference string, byDigest bool, own endpoint) ([]endpoint, error) {
	if t.Blocked {
		return nil, fmt.Errorf("%s blocks %s", t.file, t.Prefix)
	}
	matched := matchedLength(t.Prefix, reference)
	var endpoints []endpoint
	add := func(location string, insecure bool) error {
		ref, err := name.ParseReference(strings.TrimRight(location, "/")+reference[matched:], name.WithDefaultRegistry(""))
		if err != nil || ref.Context().RegistryStr() == "" {
			return fmt.Errorf("%s: the location %q is not of the form HOST[:PORT][/NAMESPACE]", t.file, location)
		}
		endpoints = append(endpoints, endpoint{
			repository: ref.Context(), identifier: ref.Identifier(), allowHTTP: own.allowHTTP || insecure, skipVerify: own.skipVerify || insecure,
		})
		return nil
	}
	for _, mirror := range t.Mirror {
		serves, known := map[string]bool{"": true, "all": true, "digest-only": byDigest, "tag-only": !byDigest}[mirror.PullFrom]
		if !known {
			return nil, fmt.Errorf("%s: pull-from-mirror is %q; write all, digest-only or tag-only", t.file, mirror.PullFrom)
		}
		if !serves || t.DigestOnly && !byDigest {
			continue
		}
		if err := add(mirror.Location, mirror.Insecure); err != nil {
			return nil, err
		}
	}
	err := add(cmp.Or(t.Location, reference[:matched]), t.Insecure)
	return endpoints, err
}
