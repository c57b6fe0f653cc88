package server_test

import (
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/imgcheck/imgcheck/internal/dev/servertest"
	"github.com/imgcheck/imgcheck/internal/dev/testenv"
	"github.com/imgcheck/imgcheck/internal/dev/testimage"
	"github.com/imgcheck/imgcheck/internal/report"
	"github.com/imgcheck/imgcheck/internal/server/auth"
	"github.com/imgcheck/imgcheck/internal/server/registries"
	"github.com/imgcheck/imgcheck/internal/server/store"
	"github.com/imgcheck/imgcheck/internal/server/view"
	"github.com/imgcheck/imgcheck/rules"
)

// skopeoPush returns a command that pushes an image as a user would.
func skopeoPush(tb testing.TB, image *testimage.Image, reference string, flags ...string) *exec.Cmd {
	tb.Helper()
	dir := tb.TempDir()
	if err := image.WriteLayout(dir); err != nil {
		tb.Fatal(err)
	}
	args := append([]string{"--insecure-policy", "copy", "--quiet", "--preserve-digests", "--dest-tls-verify=false"}, flags...)
	return exec.Command(testenv.Need(tb, "skopeo"), append(args, "oci:"+dir+":latest", "docker://"+reference)...)
}

func run(tb testing.TB, cmd *exec.Cmd) {
	tb.Helper()
	if output, err := cmd.CombinedOutput(); err != nil {
		tb.Fatalf("%s: %v\n%s", cmd, err, output)
	}
}

func TestPushToARealRegistry(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, database ...string) {
		host, generic, slack := servertest.FreeAddress(t), startInbox(t), startInbox(t)
		generic.refusals.Store(1)
		s := newService(t, append(database, "--registry", host, "--attach",
			"--notify", generic.url, "--notify-secret", "signing", "--slack", slack.url)...)
		s.args = append(s.args, "--public-url", s.url+"/")
		s.start()
		servertest.Registry{Address: host, Webhooks: []string{s.url + "/webhook"}, Token: token}.Start(t)

		run(t, skopeoPush(t, needsDriver("a"), host+"/ml/train:v1"))
		c := s.finished("repository=ml/train&tag=v1")
		if c.State != store.Done || c.Verdict != rules.Fail || c.Reference != host+"/ml/train:v1" || c.Digest != must(needsDriver("a").V1().Digest()).String() {
			t.Fatalf("the check is %+v", c)
		}
		printed, _ := command(t, s.home, c.Reference, "--host", "hosts", "--format", "json", "--no-cache").Output()
		want, got := decode[report.Report](string(printed)), decode[report.Report](s.get("/api/v1/checks/"+c.ID+"/report"))
		if len(want.Results[1].Findings) == 0 || got.Reference != want.Reference || !reflect.DeepEqual(got.Results, want.Results) {
			t.Errorf("the service reports\n%+v\nand the command line\n%+v", got, want)
		}
		for _, format := range report.Formats() {
			wantContains(t, s.get("/api/v1/checks/"+c.ID+"/report?format="+format), "libcuda.so.1")
		}

		// More names for the same digest, and another image.
		run(t, skopeoPush(t, needsDriver("a"), host+"/ml/train:latest"))
		run(t, skopeoPush(t, needsDriver("a"), host+"/prod/train:v1"))
		run(t, skopeoPush(t, healthy("b"), host+"/ml/serve:v1"))
		if other := s.finished("repository=" + host + "/prod/train"); other.ID != c.ID || other.Reference != host+"/prod/train:v1" {
			t.Errorf("the same digest in another repository has the check %+v", other)
		}
		if good := s.finished("repository=ml/serve"); good.Verdict != rules.Pass {
			t.Errorf("the healthy image has the check %+v", good)
		}

		sent := generic.next(t)
		if told := decode[struct{ Check view.Check }](sent.body).Check; told.ID != c.ID || sent.header.Get("X-Hub-Signature-256") != "sha256="+auth.Sign("signing", []byte(sent.body)) {
			t.Errorf("the notification is %+v", sent)
		}
		text := decode[struct{ Text string }](slack.next(t).body).Text
		wantContains(t, text, "ml/train:v1 fails on 1 of 2 hosts", "libcuda.so.1")
		for _, link := range []string{decode[struct{ URL string }](sent.body).URL, slackLink(text)} {
			wantContains(t, s.get(strings.TrimPrefix(link, s.url)), `<h1><span class="badge fail">fail</span> `+c.Reference+"</h1>", "libcuda.so.1")
		}

		// Blobs, pulls and the attached reports all make events, and none may lead to more.
		s.drain()
		if all := s.checks(""); len(all) != 2 || all[1].ID != c.ID || len(all[1].References) != 3 || len(generic.received)+len(slack.received) != 0 {
			t.Errorf("%d more notifications, and the checks %+v", len(generic.received)+len(slack.received), all)
		}
		for _, repository := range []string{"ml/train", "prod/train"} {
			if attached := attachedReport(t, host+"/"+repository+"@"+c.Digest); !reflect.DeepEqual(attached.Results, want.Results) {
				t.Errorf("%s has the report %+v", repository, attached)
			}
		}
		wantContains(t, s.get("/metrics"), `imgcheck_checks_total{outcome="fail"} 1`, `imgcheck_checks_total{outcome="pass"} 1`,
			`imgcheck_deliveries_total{kind="notify",outcome="retried"} 1`, `imgcheck_webhook_requests_total{outcome="skipped",sender="distribution"}`)
	})
}

func slackLink(text string) string {
	return regexp.MustCompile(`<(http[^|]*)\|Open the report>`).FindStringSubmatch(text)[1]
}

func attachedReport(t *testing.T, reference string) report.Report {
	t.Helper()
	subject := must(name.NewDigest(reference))
	referrers := must(must(remote.Referrers(subject)).IndexManifest()).Manifests
	if len(referrers) != 1 || referrers[0].ArtifactType != registries.ArtifactType {
		t.Fatalf("%s has the referrers %+v", reference, referrers)
	}
	blob := must(must(must(remote.Image(subject.Context().Digest(referrers[0].Digest.String()))).Layers())[0].Compressed())
	defer blob.Close()
	return decode[report.Report](string(must(io.ReadAll(blob))))
}

func artifact(layerType types.MediaType) v1.Image {
	return must(mutate.AppendLayers(mutate.MediaType(empty.Image, types.OCIManifestSchema1), static.NewLayer([]byte("{}"), layerType)))
}

// index lists images by architecture, with an attestation as BuildKit adds one.
func index(images map[string]v1.Image) v1.ImageIndex {
	add := []mutate.IndexAddendum{{Add: artifact("application/vnd.in-toto+json"), Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "unknown", Architecture: "unknown"}}}}
	for arch, image := range images {
		add = append(add, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: must(v1.ParsePlatform("linux/" + arch))}})
	}
	return mutate.AppendManifests(empty.Index, add...)
}

func TestMultiPlatformPush(t *testing.T) {
	t.Parallel()
	m, told := startMemoryRegistry(t), startInbox(t)
	s := newService(t, "--registry", m.host, "--notify", told.url, "--workers", "1", "--match", "mixed=*", "--match", "*=t4,cpu")
	s.write("hosts/arm.yaml", "{name: graviton, arch: arm64, runtime: none}")
	s.start()
	amd, arm := healthy("amd").V1(), build("arm", "arm64", "needs libabsent.so.1").V1()
	both := index(map[string]v1.Image{"amd64": amd, "arm64": arm})
	pushAll := func(repository string) (amdDigest, indexDigest string) {
		amdDigest = s.announce(m, repository, "", amd)
		s.announce(m, repository, "", arm)
		s.announce(m, repository, "", artifact("application/vnd.in-toto+json"))
		s.announce(m, repository, "", artifact("application/vnd.dev.cosign.simplesigning.v1+json"))
		s.drain()
		return amdDigest, s.announce(m, repository, "v1", both)
	}

	// Hosts of one platform: the index and its part are one check, and the other part is nobody's business.
	amdDigest, indexDigest := pushAll("app")
	c := s.finished("digest=" + indexDigest)
	if all := s.checks(""); len(all) != 1 || c.Verdict != rules.Pass || c.Digest != amdDigest || c.Reference != m.host+"/app:v1" || len(told.received) != 0 {
		t.Fatalf("the checks are %+v", all)
	}

	// Hosts of both: the tag has one verdict for all of them, and the failure is told once.
	pushAll("mixed")
	c = s.finished("repository=mixed&tag=v1")
	if len(c.Results) != 3 || c.Verdict != rules.Fail || c.Digest != indexDigest {
		t.Errorf("the check is %+v", c)
	}
	s.drain()
	if len(told.received) != 1 {
		t.Errorf("%d notifications", len(told.received))
	}
	if images := decode[struct{ Images []struct{} }](s.get("/api/v1/images")).Images; len(images) != 2 {
		t.Errorf("%d images, want only the two tags", len(images))
	}

	// Among variants, the check chooses for each host.
	variants := s.announce(m, "app", "variants", index(map[string]v1.Image{"amd64": amd, "amd64/v3": healthy("v3").V1()}))
	if c := s.finished("tag=variants"); c.Digest != variants || c.Verdict != rules.Pass {
		t.Errorf("the check is %+v", c)
	}

	// A tag owes every host an image.
	s.announce(m, "app", "arm", arm)
	s.announce(m, "app", "arm-index", index(map[string]v1.Image{"arm64": arm}))
	for _, tag := range []string{"arm", "arm-index"} {
		if c := s.finished("tag=" + tag); c.Verdict != rules.Fail && !strings.Contains(c.Error, "linux/amd64") {
			t.Errorf("%s has the check %+v", tag, c)
		}
	}
}

func TestSendersThatGiveOnlyATag(t *testing.T) {
	t.Parallel()
	m := startMemoryRegistry(t)
	s := newService(t, "--registry", m.host).start()
	quay := `{"repository": "ml/app", "docker_url": "` + m.host + `/ml/app", "updated_tags": ["latest"]}`
	for _, image := range []*testimage.Image{broken("old"), healthy("new")} {
		digest := push(t, m.host, "ml/app", "latest", image.V1())
		s.notify(quay)
		s.finished("digest=" + digest)
	}
	if failing, history := s.get("/api/v1/images?verdict=fail"), s.checks("tag=latest"); strings.Contains(failing, "ml/app") || len(history) != 2 {
		t.Errorf("after the tag moved, the failing images are %s and its checks %+v", failing, history)
	}

	push(t, m.host, "ml/app", "RC1", healthy("rc").V1())
	gitea := `{"action": "created", "package": {"owner": {"login": "ML"}, "type": "container", "name": "app", "version": "rc1", "html_url": "http://` + m.host + `/ML"}}`
	s.send(http.MethodPost, "/webhook", gitea, http.Header{"X-Gitea-Event": {"package"}, "X-Gitea-Signature": {auth.Sign(token, []byte(gitea))}})
	if c := s.finished("search=rc1"); c.Verdict != rules.Pass || !slices.Equal(c.References, []string{m.host + "/ml/app:RC1"}) {
		t.Errorf("the tag that Gitea lowered has the check %+v", c)
	}

	form := url.Values{"payload": {gitea}}.Encode()
	for signed, want := range map[string]int{gitea: http.StatusAccepted, form: http.StatusAccepted, "{}": http.StatusUnauthorized} {
		header := http.Header{"X-Gitea-Event": {"package"}, "X-Gitea-Signature": {auth.Sign(token, []byte(signed))}}
		if status, _ := s.send(http.MethodPost, "/webhook", form, header); status != want {
			t.Errorf("a form with the signature of %s: status %d, want %d", signed, status, want)
		}
	}
}
