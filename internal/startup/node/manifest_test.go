package node

import "testing"

const exports = `{".": {"types": "./a.d.ts", "node": {"import": "./a.mjs"}, "default": ["./a.js"]}, "./lib/*": "./dist/*.js", "./lib/private/*": null}`

func TestExports(t *testing.T) {
	for _, c := range []struct {
		table, subpath string
		isImport       bool
		want           string
	}{
		{exports, ".", true, "./a.mjs"},
		{exports, ".", false, "./a.js"},
		{exports, "./lib/b/c", false, "./dist/b/c.js"},
		{exports, "./lib/private/c", false, ""},
		{exports, "./package.json", false, ""},
		{`"./a.js"`, ".", true, "./a.js"},
		{`{"require": "./a.js"}`, ".", true, ""},
	} {
		if got := mapped([]byte(c.table), c.subpath, c.isImport); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func FuzzManifest(f *testing.F) {
	f.Add(`{"main": 1, "exports": `+exports+`}`, "./lib/a")
	f.Fuzz(func(_ *testing.T, text, subpath string) {
		if m := readManifest([]byte(text)); m != nil {
			mapped(m.Exports, subpath, true)
		}
	})
}
