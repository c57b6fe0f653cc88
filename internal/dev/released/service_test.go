package released

import (
	"bytes"
	"compress/gzip"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/jackc/pgx/v5"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/imgcheck/imgcheck/internal/dev/servertest"
	"github.com/imgcheck/imgcheck/internal/dev/testimage"
)

type service struct {
	*servertest.Process
	url, registry string
}

func startService(t *testing.T, home string, flags ...string) *service {
	images := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(images.Close)
	address := servertest.FreeAddress(t)
	s := &service{url: "http://" + address, registry: images.Listener.Addr().String()}
	s.Process = servertest.Start(t, command(home, append(flags, "--listen", address, "--registry", s.registry, "--token", "secret", "--retention-days", "0")...))
	s.Await(t, "the service to listen", func() bool { return strings.Contains(s.Output(), "listening") })
	return s
}

// send follows no redirect.
func (s *service) send(method, path, body string) (int, []byte) {
	request := must(http.NewRequest(method, s.url+path, strings.NewReader(body)))
	request.Header = http.Header{"Authorization": {"Bearer secret"}, "Content-Type": {"application/x-www-form-urlencoded"}}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		panic(err)
	}
	defer response.Body.Close()
	answer := must(io.ReadAll(response.Body))
	if strings.HasSuffix(path, "openapi.json") {
		answer = nil // its fields are OpenAPI's
	}
	return response.StatusCode, answer
}

func TestRoutes(t *testing.T) {
	t.Parallel()
	s := startService(t, newHome(t), "serve", "--host", "profile.yaml", "--attempts", "1")
	image := must(testimage.Parse(must(txtar.ParseFile("testdata/old.txtar")))).V1()
	if err := remote.Write(must(name.ParseReference(s.registry+"/app:v1")), image); err != nil {
		t.Fatal(err)
	}
	finish := func(tag string) string {
		_, answer := s.send(http.MethodPost, "/api/v1/checks", `{"image": "`+s.registry+`/app:`+tag+`"}`)
		id := string(regexp.MustCompile(`"id":"(.*?)"`).FindSubmatch(answer)[1])
		s.Await(t, "the check to finish", func() bool {
			_, answer := s.send(http.MethodGet, "/api/v1/checks/"+id, "")
			return bytes.Contains(answer, []byte("finished_at"))
		})
		return id
	}
	names := strings.NewReplacer("DONE", finish("v1"), "FAILED", finish("absent"), "REGISTRY", s.registry)
	replay(t, "testdata/api.txtar", func(words []string) (int, []byte) {
		return s.send(words[0], names.Replace(words[1]), names.Replace(strings.Join(words[2:], " ")))
	})
}

func unzip(file string) []byte {
	return must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile("testdata/" + file)))))))
}

// Each database has tags that share an image, a tag that moved, an index, a mistyped name, a name without hosts and
// the rechecks of a new profile. Its service was killed while it checked late:running and asked about late:waiting.
func TestDatabasesOpenWhole(t *testing.T) {
	t.Parallel()
	for database, restore := range map[string]func(t *testing.T, home string) (flag string){
		"sqlite": func(t *testing.T, home string) string {
			if err := os.WriteFile(filepath.Join(home, "imgcheck.db"), unzip("sqlite.db.gz"), 0o600); err != nil {
				t.Fatal(err)
			}
			return "--data=."
		},
		"postgres": func(t *testing.T, _ string) string {
			url := servertest.StartPostgres(t).URL
			conn := must(pgx.Connect(t.Context(), url))
			defer conn.Close(t.Context())
			must(conn.Exec(t.Context(), string(unzip("postgres.sql.gz"))))
			return "--database=" + url
		},
	} {
		t.Run(database, func(t *testing.T) {
			t.Parallel()
			home := newHome(t)
			s := startService(t, home, "serve", restore(t, home), "--host", "fleet.yaml", "--match", "scratch/*=", "--lease", "1s", "--attempts", "2")
			for _, section := range txtar.Parse(unzip(database + ".answers.gz")).Files {
				_, answer := s.send(http.MethodGet, section.Name, "")
				// The release could head a check with a tag that had moved on. Any of its references will do.
				want := slices.DeleteFunc(leaves(section.Data, false), func(leaf string) bool { return strings.HasPrefix(leaf, ".reference=") })
				wantAll(t, section.Name, leaves(answer, false), want)
			}
			// Every name keeps its verdicts, as earlier ones: this imgcheck has not judged them.
			for query, want := range map[string]string{
				"repository=app/web": "pass pass pass", "repository=prod/web": "fail fail fail", "tag=v7&repository=ml/train": "pass fail pass",
				"tag=stable": "pass fail pass", "repository=ml/multi": "pass pass pass", "repository=ml/untagged": "pass pass pass", "repository=ml/trian": "",
			} {
				_, answer := s.send(http.MethodGet, "/api/v1/images?"+query, "")
				var earlier []string
				for _, match := range regexp.MustCompile(`"earlier":"(\w+)"`).FindAllSubmatch(answer, -1) {
					earlier = append(earlier, string(match[1]))
				}
				if strings.Join(earlier, " ") != want || bytes.Count(answer, []byte(`"pushed_at"`)) != 1 {
					t.Errorf("%s: want one image with the earlier verdicts %q, got %s", query, want, answer)
				}
			}
			// The jobs are taken up again. Their registry is no longer allowed, and that is how they end.
			for _, tag := range []string{"running", "waiting"} {
				s.Await(t, "the end of late:"+tag, func() bool {
					_, answer := s.send(http.MethodGet, "/api/v1/checks?state=failed&tag="+tag, "")
					return bytes.Contains(answer, []byte("not an allowed registry"))
				})
			}
		})
	}
}
