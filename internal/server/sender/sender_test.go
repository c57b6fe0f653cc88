package sender

import (
	"bufio"
	"fmt"
	"net/http"
	"net/textproto"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/rogpeppe/go-internal/txtar"
)

type example struct{ name, request, want string }

func examples(tb testing.TB) []example {
	tb.Helper()
	archive, err := txtar.ParseFile("testdata/requests.txtar")
	if err != nil {
		tb.Fatal(err)
	}
	hex := strings.Repeat("0a", 32)
	fill := strings.NewReplacer("DIGEST", "sha256:"+hex, "HEX", hex)
	var all []example
	for _, file := range archive.Files {
		request, want, _ := strings.Cut(fill.Replace(string(file.Data)), "\n=> ")
		all = append(all, example{file.Name, request, strings.TrimSpace(want)})
	}
	return all
}

func parseRequest(request string) (Notification, error) {
	head, body, _ := strings.Cut("X-Test: 1\n"+request, "\n\n")
	header, _ := textproto.NewReader(bufio.NewReader(strings.NewReader(head + "\n\n"))).ReadMIMEHeader()
	return Parse(http.Header(header), []byte(body))
}

func TestParse(t *testing.T) {
	pushed := map[string]bool{}
	for _, e := range examples(t) {
		t.Run(e.name, func(t *testing.T) {
			n, err := parseRequest(e.request)
			got := n.Sender
			for _, p := range n.Pushes {
				pushed[n.Sender] = true
				got += " " + p.Name()
				if p.Tag != "" && p.Digest != "" {
					got += "@" + p.Digest
				}
			}
			got += strings.Repeat(" unusable", len(n.Unusable))
			if err != nil {
				got += " error"
			}
			if got != e.want {
				t.Errorf("got  %s\nwant %s\nerror: %v", got, e.want, err)
			}
		})
	}
	for _, f := range formats {
		if !pushed[f.name] {
			t.Errorf("no example of a push from %s", f.name)
		}
	}
}

func TestARequestHoldsOnlySoManyPushes(t *testing.T) {
	tags := `"first"`
	for i := range maxPushes {
		tags += fmt.Sprintf(`, "v%d"`, i)
	}
	n, err := Parse(nil, []byte(`{"repository": "app", "docker_url": "r.example/app", "updated_tags": [`+tags+`]}`))
	if len(n.Pushes) != maxPushes || err == nil {
		t.Errorf("%d pushes, and the error %v", len(n.Pushes), err)
	}
}

// FuzzParse holds that nothing in a body can make a reference point at another registry.
func FuzzParse(f *testing.F) {
	for _, e := range examples(f) {
		f.Add(e.request)
	}
	f.Fuzz(func(t *testing.T, request string) {
		n, _ := parseRequest(request)
		for _, p := range n.Pushes {
			p.Registry = "registry.example"
			ref, err := name.ParseReference(p.Name())
			if err != nil {
				continue // refused when it is pulled
			}
			if ref.Context().RegistryStr() != p.Registry || ref.Context().RepositoryStr() != p.Repository {
				t.Errorf("%+v is read as %s", p, ref.Name())
			}
		}
	})
}
