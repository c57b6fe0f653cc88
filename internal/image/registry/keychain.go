package registry

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/docker/cli/cli/config/configfile"
	"github.com/docker/cli/cli/config/credentials"
	"github.com/docker/cli/cli/config/types"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"

	"github.com/imgcheck/imgcheck/internal/base/textfile"
)

// A login is the outcome of a search through all of Docker's and Podman's files.
//
// A broken file or helper does not stop a pull, since the image may be public.
// It is remembered for the message that a refusal gets.
type login struct {
	config   types.AuthConfig
	source   string // empty if none was found
	problems []string
}

// inlineConfig holds a whole config.json, as GitLab CI passes it.
const inlineConfig = "DOCKER_AUTH_CONFIG"

// loginSources lists where logins are kept, those that were asked for by name first.
func loginSources() []string {
	home, _ := os.UserHomeDir()
	under := func(dir string, elements ...string) string {
		if dir == "" {
			return ""
		}
		return filepath.Join(dir, filepath.Join(elements...))
	}
	return []string{
		os.Getenv("REGISTRY_AUTH_FILE"),
		inlineConfig,
		under(cmp.Or(os.Getenv("DOCKER_CONFIG"), under(home, ".docker")), "config.json"),
		cmp.Or(under(os.Getenv("XDG_RUNTIME_DIR"), "containers", "auth.json"), "/run/containers/"+strconv.Itoa(os.Getuid())+"/auth.json"),
		under(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), under(home, ".config")), "containers", "auth.json"),
	}
}

func findLogin(target authn.Resource) *login {
	l := new(login)
	for _, source := range loginSources() {
		file, err := loadConfig(source)
		if file != nil {
			l.config, err = lookUp(file, target)
		}
		if err != nil {
			l.problems = append(l.problems, fmt.Sprintf("%s: %v", source, err))
		}
		if hasSecret(l.config) {
			l.source = source
			break
		}
	}
	return l
}

func hasSecret(c types.AuthConfig) bool {
	return c.Password != "" || c.IdentityToken != "" || c.RegistryToken != ""
}

// loadConfig returns nil for a source that is not there.
func loadConfig(source string) (*configfile.ConfigFile, error) {
	data := []byte(os.Getenv(inlineConfig))
	if source != inlineConfig {
		var err error
		data, err = os.ReadFile(source)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, errors.Unwrap(err)
		}
	}
	if len(data) == 0 {
		return nil, nil
	}
	file := configfile.New(source)
	data, err := textfile.Decode(data)
	if err != nil || file.LoadFromReader(bytes.NewReader(data)) != nil {
		return nil, errors.New("it is not a valid Docker config") // the parser's own words may quote a secret
	}
	return file, nil
}

func lookUp(file *configfile.ConfigFile, target authn.Resource) (types.AuthConfig, error) {
	registry := target.RegistryStr()
	repository := strings.TrimPrefix(target.String(), registry)
	hosts := []string{registry}
	if registry == name.DefaultRegistry || registry == "registry-1.docker.io" {
		hosts = []string{authn.DefaultAuthKey, "docker.io", name.DefaultRegistry, "registry-1.docker.io"}
	}

	for _, host := range hosts {
		if helper := file.CredentialHelpers[host]; helper != "" {
			return askHelper(file, helper, host)
		}
	}
	var failure error
	if file.CredentialsStore != "" {
		var config types.AuthConfig
		config, failure = askHelper(file, file.CredentialsStore, hosts[0])
		if hasSecret(config) {
			return config, nil
		}
	}
	// Podman can log in to a namespace. The longest match wins.
	for scope := repository; ; scope = path.Dir(scope) {
		scope = strings.TrimSuffix(scope, "/")
		for _, host := range hosts {
			if config := file.AuthConfigs[host+scope]; hasSecret(config) {
				return config, failure
			}
		}
		if scope == "" {
			break
		}
	}
	for _, key := range slices.Sorted(maps.Keys(file.AuthConfigs)) {
		if config := file.AuthConfigs[key]; slices.Contains(hosts, hostOfKey(key)) && hasSecret(config) {
			return config, failure
		}
	}
	return types.AuthConfig{}, failure
}

// hostOfKey reads the keys that name a whole registry, as in https://host/any, host/ and host/v2/. It returns "" for a namespace.
func hostOfKey(key string) string {
	_, rest, _ := strings.Cut(strings.TrimSuffix(key, "/"), "/")
	if strings.Contains(key, "://") || slices.Contains([]string{"", "v1", "v2"}, rest) {
		return credentials.ConvertToHostname(key)
	}
	return ""
}

func askHelper(file *configfile.ConfigFile, helper, host string) (types.AuthConfig, error) {
	config, err := credentials.NewNativeStore(file, helper).Get(host)
	if err != nil {
		return types.AuthConfig{}, fmt.Errorf("docker-credential-%s failed: %.300w", helper, err)
	}
	return config, nil
}
