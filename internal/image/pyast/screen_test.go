package pyast

import (
	"bytes"
	"strings"
	"testing"
)

func TestStringsThatAreKept(t *testing.T) {
	for _, source := range []string{
		`a = "lib%s.so.1", "%s/{0}", "ffmpeg -i {}", ", ", "postgresql://db/app", "module:attr", "\n", "", b"\x7fELF"`,
		`a = "libgfortran-040039e1-0352e75f.so.5.0.0", "SeamlessM4Tv2ForTextToText", "Wav2Vec2ForXVector", "cudaGraphicsD3D11RegisterResource"`,
		`a = "XLMRobertaXLForMaskedLM", "DINOv3ViTBackbone", "MiniCPM5MoEForCausalLM", "PYTHONDONTWRITEBYTECODE", "app.secrets:load", "@rpath/liba.so"`,
		`a = "ffmpeg -y -i in.mp4 -c:v h264_cuvid out.mp4", "python manage.py migrate now please", "cannot load it"`,
		`a = "postgresql://%s:%s@%s/app", "git+https://host/a@main", "--password=%s"`,
		`a = r"\s+(lib%s\.[^\s]+)\s+\(%s` + strings.Repeat("|a", 500) + `"`,
		`a = "in on to by and or".split()`,
		`a = namedtuple("A", "one two three four` + strings.Repeat(" more", 100) + `")`,
		`SECRET_KEY = os.environ.get("DJANGO_SECRET_KEY", "") or os.environ["token"]`,
		`PASSWORD_HASHERS = ["django.contrib.auth.hashers.Argon2PasswordHasher"]`,
		`tokenizer = load(key="bert", token_type="bearer")`,
		`a = {"token": ["Token"], "SecretStr": (parent, ".types"), "get_token": "hub.auth"}`,
	} {
		if got := dump(Decode(Summarize([]byte(source)))); strings.Contains(got, "hidden") || strings.Contains(got, "x:x") {
			t.Errorf("%.200s\ngives %.400s", source, got)
		}
	}
}

func TestSecretsLeaveNoTrace(t *testing.T) {
	for _, source := range []string{
		`password = "hunter2"`, `self.dbPassword: str = b"hunter2"`, `user, pwd = "a", "hunter2"`, `config["API_KEY"] = "hunter2"`,
		`connect(auth=("a", "hunter2"))`, `def f(token="hunter2"): pass`, `a = {"client_secret": "hunter2"}`, `a = token == "hunter2"`,
		`SECRET_KEY = get("A_B") or "hunter2"`, `a = getenv("DB_PASS", "hunter2")`, `run(["a", "--password", "hunter2"])`, `token = f"hunter2{a}"`,
		`a = "redis://:hunter2@db/0"`, `a = "https://hunter2@host"`, `a = f"pg://{user}:hunter2@db"`, `a = "pg://%s:hunter2@db"`, `a = "u:hunter2@tcp(db:3306)"`,
		`a = "host=db password=hunter2"`, `a = "https://host/?access_token=hunter2"`, `a = '{"secret": "hunter2"}'`, `a = "Bearer hunter2"`,
		`a = "mysql --password hunter2"`, `f("the word for the door is hunter2")`, `a = "a\nhunter2"`, `a = "` + strings.Repeat("a/", 100) + `hunter2"`,
		`f(r"""-----BEGIN KEY-----hunter2""")`, `a = "hunter2 0123456789abcdef0123"`, `a = "hunter2_x9Kq2LmZ8vTbN4cRw7Yd"`,
		`a = "hunter2 AKIAQWERTYUIOPASDFGH"`, `a = "hunter2/123e4567-e89b-12d3-a456-426614174000"`, `"hunter2" # hunter2`,
	} {
		summary := Summarize([]byte(source))
		if bytes.Contains(summary, []byte("hunter2")) || Decode(summary).Incomplete {
			t.Errorf("%s\ngives %s", source, dump(Decode(summary)))
		}
	}
	if got := dump(Decode(Summarize([]byte(`f("postgresql://u:p@ss@db/app")`)))); !strings.Contains(got, `"postgresql://x:x@db/app"`) {
		t.Errorf("a URL with a password gives %s", got)
	}
}
