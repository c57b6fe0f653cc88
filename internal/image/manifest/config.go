package manifest

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/imgcheck/imgcheck/internal/image/facts"
)

// Image is a manifest with its config.
type Image struct {
	Digest   string
	Platform Platform
	Config   facts.Config
	Layers   []v1.Descriptor
	// DiffIDs are the digests that the config claims for the unpacked layers. It may claim none.
	DiffIDs []v1.Hash
	// Steps holds what the history says of each layer, without the digest.
	Steps []facts.Layer
	// Variants and NotChecked are as in [facts.Image].
	Variants, NotChecked []string
}

// ParseConfig reads the config of an image with these layers.
func ParseConfig(data []byte, layers []v1.Descriptor) (*Image, error) {
	// Not v1.ConfigFile: a bad date or health check must not stop a check.
	var file struct {
		OS, Architecture, Variant string
		Config                    struct {
			Env                    []string
			Entrypoint, Cmd, Shell command
			WorkingDir, User       string
			Healthcheck            json.RawMessage
			Labels                 map[string]string
			Volumes                map[string]json.RawMessage
		}
		RootFS struct {
			Type    string
			DiffIDs []v1.Hash `json:"diff_ids"`
		}
		History []struct {
			CreatedBy  string `json:"created_by"`
			EmptyLayer bool   `json:"empty_layer"`
		}
	}
	if err := Decode(data, &file); err != nil {
		return nil, fmt.Errorf("it is not an image's config: %w", err)
	}
	if kind := file.RootFS.Type; kind != "" && kind != "layers" {
		return nil, fmt.Errorf("its file system is of the unknown type %.40q", kind)
	}
	if n := len(file.RootFS.DiffIDs); n > 0 && n != len(layers) {
		return nil, fmt.Errorf("it lists %d layers and the manifest %d, so no runtime can unpack the image; build it again", n, len(layers))
	}
	c := file.Config
	image := &Image{
		Platform: normalize(file.OS, file.Architecture, file.Variant),
		Config: facts.Config{
			Env: c.Env, Entrypoint: c.Entrypoint, Cmd: c.Cmd, WorkingDir: c.WorkingDir, User: c.User,
			Labels: c.Labels, Volumes: slices.Sorted(maps.Keys(c.Volumes)), Healthcheck: healthcheck(c.Healthcheck, c.Shell),
		},
		Layers: layers, DiffIDs: file.RootFS.DiffIDs,
	}
	for i, step := range file.History {
		if !step.EmptyLayer {
			image.Steps = append(image.Steps, facts.Layer{CreatedBy: withoutSecrets(step.CreatedBy), HistoryIndex: i})
		}
	}
	if len(image.Steps) != len(layers) { // a wrong step would be worse than none
		image.Steps = slices.Repeat([]facts.Layer{{HistoryIndex: -1}}, len(layers))
	}
	return image, nil
}

// healthcheck returns the command that Docker would run, or nil.
func healthcheck(data []byte, shell []string) []string {
	var check struct{ Test []string }
	if json.Unmarshal(data, &check) != nil || len(check.Test) < 2 {
		return nil
	}
	if len(shell) == 0 {
		shell = []string{"/bin/sh", "-c"}
	}
	switch check.Test[0] {
	case "CMD":
		return check.Test[1:]
	case "CMD-SHELL":
		return slices.Concat(shell, check.Test[1:])
	}
	return nil
}

// CheckLinux refuses an image for another system.
func (i *Image) CheckLinux() error {
	if i.Platform.OS != "linux" {
		return fmt.Errorf("it is an image for %.100s, and only Linux images can be checked", i.Platform)
	}
	return nil
}

// command is a list of words. Docker also takes a single string as one word.
type command []string

func (c *command) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]string)(c))
	}
	*c = command{""}
	return json.Unmarshal(data, &(*c)[0])
}

var (
	buildArguments = regexp.MustCompile(`^(RUN )?\|(\d+) `)
	assignment     = regexp.MustCompile(`(?:^|\s)[^\s=]+=\S*`)
	shellCall      = regexp.MustCompile(`\s(/\S*/)?(ba|da|a|z)?sh\s+-`)
	urlCredentials = regexp.MustCompile(`://[^/\s@]+@`)
	secretSetting  = regexp.MustCompile(`(?i)([\w-]*(?:token|secret|passw(?:or)?d|api[_-]?key|access[_-]?key|credential)s?(?:[_-][\w-]*)?=|--(?:password|token) +|(?:bearer|authorization: *(?:basic|token)|-token:) +)("[^"]*"|'[^']*'|[^\s"'=][^\s"']*)`)
)

// withoutSecrets drops the build arguments that Docker records before a command,
// as in "RUN |1 TOKEN=x /bin/sh -c make", and masks what looks like a credential.
func withoutSecrets(step string) string {
	if m := buildArguments.FindStringSubmatch(step); m != nil {
		count, _ := strconv.Atoi(m[2])
		command := step[len(m[0]):]
		if found := assignment.FindAllStringIndex(command, count); len(found) > 0 {
			command = command[found[len(found)-1][1]:]
		}
		// Values are not quoted, so the last may go on past a space.
		if shell := shellCall.FindStringIndex(command); shell != nil {
			command = command[shell[0]:]
		}
		step = m[1] + strings.TrimSpace(command)
	}
	return secretSetting.ReplaceAllString(urlCredentials.ReplaceAllLiteralString(step, "://***@"), "$1***")
}
