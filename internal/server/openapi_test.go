package server_test

import (
	"bytes"
	"fmt"
	"mime"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

type response struct {
	Ref     string `json:"$ref"`
	Content map[string]struct{}
}

type description struct {
	Paths map[string]map[string]struct {
		Security  *[]struct{}
		Responses map[string]response
	}
	Components struct{ Responses map[string]response }

	mutex    sync.Mutex
	compiler *jsonschema.Compiler
}

var openAPI = sync.OnceValue(func() *description {
	text := string(must(os.ReadFile("api/openapi.json")))
	d := decode[*description](text)
	// The description allows fields to be added. The tests do not, so that none goes undescribed.
	strict := strings.ReplaceAll(text, `"required": [`, `"additionalProperties": false, "required": [`)
	d.compiler = jsonschema.NewCompiler()
	d.compiler.AssertFormat()
	if err := d.compiler.AddResource("openapi.json", must(jsonschema.UnmarshalJSON(strings.NewReader(strict)))); err != nil {
		panic(err)
	}
	return d
})

var checkID = regexp.MustCompile(`^/api/v1/checks/[^/]+`)

// conforms holds a real answer against the description. Every request of every test goes through it.
func conforms(request *http.Request, answer *http.Response, body []byte) error {
	d := openAPI()
	path, method := checkID.ReplaceAllString(request.URL.Path, "/api/v1/checks/{id}"), strings.ToLower(request.Method)
	if strings.HasPrefix(path, "/api/v1/images/") {
		path = "/api/v1/images/{name}"
	}
	operation, described := d.Paths[path][method]
	if !described {
		if strings.HasPrefix(path, "/api/") {
			return fmt.Errorf("%s %s is not described", method, path)
		}
		return nil
	}
	status := fmt.Sprint(answer.StatusCode)
	escape := strings.NewReplacer("/", "~1", "{", "%7B", "}", "%7D")
	r, pointer := operation.Responses[status], "#/paths/"+escape.Replace(path)+"/"+method+"/responses/"+status
	if r.Ref != "" {
		r, pointer = d.Components.Responses[strings.TrimPrefix(r.Ref, "#/components/responses/")], r.Ref
	}
	mediaType, _, _ := mime.ParseMediaType(answer.Header.Get("Content-Type"))
	_, known := operation.Responses[status]
	if _, ok := r.Content[mediaType]; !ok && (!known || len(body) > 0) {
		return fmt.Errorf("status %s with type %q is not described", status, mediaType)
	}
	if mediaType != "application/json" {
		return nil
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	if err != nil {
		return err
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return must(d.compiler.Compile("openapi.json" + pointer + "/content/application~1json/schema")).Validate(value)
}

func TestEveryRouteIsGuardedAsDescribed(t *testing.T) {
	t.Parallel()
	s := newService(t, "--registry", startMemoryRegistry(t).host, "--log-level", "debug").start()
	if s.get("/api/v1/openapi.json") != string(must(os.ReadFile("api/openapi.json"))) {
		t.Error("the description that is served is not the file")
	}
	for path, operations := range openAPI().Paths {
		for method, operation := range operations {
			want := http.StatusUnauthorized
			if operation.Security != nil && len(*operation.Security) == 0 {
				want = http.StatusOK
			}
			if status, _ := s.send(strings.ToUpper(method), path, "{}", http.Header{"Authorization": {"Bearer wrong"}}); status != want {
				t.Errorf("%s %s with a wrong token: status %d, want %d", method, path, status, want)
			}
		}
	}
	for _, route := range []string{"GET /", "GET /grid", "GET /checks/1", "POST /checks", "POST /checks/1/rerun", "POST /images/remove", "GET /api/v1/checks?token=" + token} {
		method, path, _ := strings.Cut(route, " ")
		if status, _ := s.send(method, path, "", nil); status != http.StatusUnauthorized {
			t.Errorf("%s without the token: status %d", route, status)
		}
	}
	if status, _ := s.send(http.MethodPost, "/webhook?token="+token, `{"events": []}`, nil); status != http.StatusOK {
		t.Errorf("the token in the webhook's URL: status %d", status)
	}
	if status, _ := s.send(http.MethodPost, "/checks", "", http.Header{"Authorization": {token}, "Sec-Fetch-Site": {"cross-site"}}); status != http.StatusForbidden {
		t.Errorf("a form on another site: status %d", status)
	}
}
