package registry

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
)

// A hostTable is a [host."URL"] of containerd's hosts.toml, or the file's top level, which describes the server.
type hostTable struct {
	Capabilities []string
	CA           oneOrMore[string]
	Client       oneOrMore[oneOrMore[string]]
	SkipVerify   bool `toml:"skip_verify"`
	Header       map[string]oneOrMore[string]
	OverridePath bool   `toml:"override_path"`
	DialAddr     string `toml:"dial_addr"`
}

// oneOrMore is a list that may be written as its only item.
type oneOrMore[T any] []T

// UnmarshalTOML implements toml.Unmarshaler.
func (list *oneOrMore[T]) UnmarshalTOML(value any) error {
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	*list = make([]T, len(items))
	for i, item := range items {
		if inner, nested := any(&(*list)[i]).(*oneOrMore[string]); nested {
			if err := inner.UnmarshalTOML(item); err != nil {
				return err
			}
		} else if typed, ok := item.(T); ok {
			(*list)[i] = typed
		} else {
			return errors.New("expected a string, or a list of strings")
		}
	}
	return nil
}

// hostsFile returns the hosts.toml for a registry, or "". A registry's own folder hides _default even if it holds only certificates.
func hostsFile(registry string) string {
	folders := []string{registry, "_default"}
	if i := strings.LastIndexByte(registry, ':'); i > 0 {
		folders = []string{registry[:i] + "_" + registry[i+1:] + "_", registry, "_default"}
	}
	for _, dir := range configDirs() {
		for _, runtime := range []string{"containerd", "docker"} {
			for _, folder := range folders {
				folder = filepath.Join(dir, runtime, "certs.d", folder)
				if _, err := os.Stat(filepath.Join(folder, "hosts.toml")); err == nil {
					return filepath.Join(folder, "hosts.toml")
				}
				if _, err := os.Stat(folder); err == nil {
					break
				}
			}
		}
	}
	return ""
}

func fromHostsTOML(ref name.Reference, own endpoint) ([]endpoint, error) {
	file := hostsFile(registryName(ref))
	text, err := readSettings(file)
	if err != nil || text == nil {
		return nil, err
	}
	var settings struct {
		hostTable
		Server string
		Host   map[string]hostTable
	}
	meta, err := decodeTOML(file, text, &settings)
	if err != nil {
		return nil, err
	}
	var endpoints []endpoint
	add := func(address string, table hostTable) error {
		e, err := table.endpoint(address, filepath.Dir(file), own)
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		if e.repository.RegistryStr() != own.repository.RegistryStr() {
			e.namespace = registryName(ref)
		}
		endpoints = append(endpoints, e)
		return nil
	}
	for _, key := range meta.Keys() { // in the file's order, which is the order to try them in
		if len(key) < 2 || !strings.EqualFold(key[0], "host") {
			continue
		}
		if table, pending := settings.Host[key[1]]; pending {
			delete(settings.Host, key[1])
			if err := add(key[1], table); err != nil {
				return nil, err
			}
		}
	}
	err = add(settings.Server, settings.hostTable)
	return endpoints, err
}

func (t hostTable) endpoint(address, dir string, e endpoint) (endpoint, error) {
	if address != "" {
		var err error
		e, err = e.at(address, t.OverridePath)
		if err != nil {
			return e, err
		}
	}
	e.skipVerify = e.skipVerify || t.SkipVerify
	e.noTags, e.noContent = len(t.Capabilities) > 0, len(t.Capabilities) > 0
	for _, capability := range t.Capabilities {
		switch strings.ToLower(capability) {
		case "resolve":
			e.noTags = false
		case "pull":
			e.noContent = false
		case "push", "referrers":
		default:
			return e, fmt.Errorf("%q is no capability; write pull, resolve or push", capability)
		}
	}
	if t.DialAddr != "" { // a Unix socket, which is not supported
		e.noTags, e.noContent = true, true
	}
	inDir := func(file string) string {
		if filepath.IsAbs(file) {
			return file
		}
		return filepath.Join(dir, file)
	}
	for _, file := range t.CA {
		e.authorities = append(e.authorities, inDir(file))
	}
	for _, files := range t.Client {
		if len(files) == 0 || len(files) > 2 {
			return e, errors.New("a client is a file, or a pair of a certificate and its key")
		}
		e.clientCertificates = append(e.clientCertificates, [2]string{inDir(files[0]), inDir(cmp.Or(files[len(files)-1], files[0]))})
	}
	e.header = http.Header{}
	for key, values := range t.Header {
		e.header[http.CanonicalHeaderKey(key)] = values
	}
	return e, nil
}

// at returns the endpoint for the same repository at a mirror's URL. Unless the path is whole, /v2 follows it.
func (e endpoint) at(address string, wholePath bool) (endpoint, error) {
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	malformed := errors.New("an address is not of the form https://HOST[:PORT][/PATH]") // it may hold a password
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || !slices.Contains([]string{"http", "https"}, u.Scheme) {
		return e, malformed
	}
	registry, err := name.NewRegistry(u.Host)
	if err != nil {
		return e, malformed
	}
	root := strings.TrimSuffix(path.Clean("/"+u.Path), "/")
	if !wholePath && !strings.HasSuffix(root, "/v2") {
		root += "/v2"
	}
	e.repository = registry.Repo(e.repository.RepositoryStr())
	e.api, e.allowHTTP = u.Scheme+"://"+registry.RegistryStr()+root, e.allowHTTP || u.Scheme == "http"
	return e, nil
}
