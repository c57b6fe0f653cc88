package registry

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/imgcheck/imgcheck/internal/dev/testenv"
)

// logins takes pairs of a key and a password.
func logins(pairs ...string) string {
	var entries []string
	for i := 0; i < len(pairs); i += 2 {
		entries = append(entries, fmt.Sprintf(`%q: {"auth": %q}`, pairs[i], base64.StdEncoding.EncodeToString([]byte("me:"+pairs[i+1]))))
	}
	return `{"auths": {` + strings.Join(entries, ", ") + `}}`
}

func write(t *testing.T, file, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, []byte(content), 0o755); err != nil {
		t.Fatal(err)
	}
}

func TestLogins(t *testing.T) {
	const docker, podman, session = ".docker/config.json", ".config/containers/auth.json", "run/containers/auth.json"
	type files map[string]string
	for title, c := range map[string]struct {
		files                         files
		repository, password, problem string
	}{
		"none":                          {files{}, "r.test/a", "", ""},
		"docker":                        {files{docker: logins("r.test", "d")}, "r.test/a", "d", ""},
		"with a byte order mark":        {files{docker: "\ufeff" + logins("r.test", "d")}, "r.test/a", "d", ""},
		"as a URL":                      {files{docker: logins("https://r.test/v1/", "d")}, "r.test/a", "d", ""},
		"with a slash":                  {files{docker: logins("r.test/", "d")}, "r.test/a", "d", ""},
		"with the API's path":           {files{docker: logins("r.test/v2/", "d")}, "r.test/a", "d", ""},
		"Docker Hub as another URL":     {files{docker: logins("https://registry-1.docker.io/v2/", "d")}, "python", "d", ""},
		"another port":                  {files{docker: logins("r.test:5000", "d")}, "r.test/a", "", ""},
		"docker does not hide podman":   {files{docker: logins("other.test", "d"), podman: logins("r.test", "p")}, "r.test/a", "p", ""},
		"both of podman's files":        {files{session: logins("other.test", "s"), podman: logins("r.test", "p")}, "r.test/a", "p", ""},
		"the named file comes first":    {files{docker: logins("r.test", "d"), "named.json": logins("r.test", "n")}, "r.test/a", "n", ""},
		"longest namespace":             {files{session: logins("r.test", "1", "r.test/team", "2", "r.test/team/ap", "3")}, "r.test/team/app", "2", ""},
		"another namespace":             {files{session: logins("r.test/other", "1")}, "r.test/team/app", "", ""},
		"docker's name for Docker Hub":  {files{docker: logins("https://index.docker.io/v1/", "d")}, "python", "d", ""},
		"podman's name for Docker Hub":  {files{podman: logins("docker.io", "p")}, "me/app", "p", ""},
		"helper":                        {files{docker: `{"credHelpers": {"r.test": "echo"}, "credsStore": "absent"}`}, "r.test/a", "for r.test", ""},
		"store":                         {files{docker: `{"auths": {"r.test": {}}, "credsStore": "echo"}`}, "r.test/a", "for r.test", ""},
		"absent helper is passed over":  {files{docker: `{"credsStore": "absent"}`, podman: logins("r.test", "p")}, "r.test/a", "p", "docker-credential-absent"},
		"a damaged file is passed over": {files{docker: `{"auths": `}, "r.test/a", "", "not a valid Docker config"},
	} {
		t.Run(title, func(t *testing.T) {
			home := t.TempDir()
			if strings.Contains(c.files[docker], "echo") {
				write(t, filepath.Join(home, "docker-credential-echo"), "#!"+testenv.Need(t, "sh")+"\nread host\n"+`echo "{\"Username\": \"me\", \"Secret\": \"for $host\"}"`)
			}
			for key, value := range map[string]string{"HOME": "", "USERPROFILE": "", "PATH": "", "XDG_RUNTIME_DIR": "run", "REGISTRY_AUTH_FILE": "named.json"} {
				t.Setenv(key, filepath.Join(home, value))
			}
			for file, content := range c.files {
				write(t, filepath.Join(home, file), content)
			}
			repository, err := name.NewRepository(c.repository)
			if err != nil {
				t.Fatal(err)
			}
			l := findLogin(repository)
			if problems := strings.Join(l.problems, "\n"); l.config.Password != c.password || !strings.Contains(problems, c.problem) || c.problem == "" && problems != "" {
				t.Errorf("password %q, problems %q", l.config.Password, problems)
			}
		})
	}
}
