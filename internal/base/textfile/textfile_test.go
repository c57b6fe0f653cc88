package textfile

import (
	"errors"
	"slices"
	"testing"
	"unicode/utf8"
)

func TestDecode(t *testing.T) {
	for _, data := range []string{"a\né\n", "\xef\xbb\xbfa\r\né\r\n", "a\ré\r", "\xff\xfea\x00\r\x00\n\x00\xe9\x00\n\x00", "\xfe\xff\x00a\x00\n\x00\xe9\x00\n"} {
		if got, err := Decode([]byte(data)); err != nil || string(got) != "a\né\n" {
			t.Errorf("Decode(%q) = %q, %v", data, got, err)
		}
	}
}

func TestFields(t *testing.T) {
	documents, err := Documents("f.yaml", []byte("base: &b {x_y: 1.10, z: old}\nItem:\n\t<<: *b\n\tz: ' new '\n"))
	if err != nil {
		t.Fatal(err)
	}
	top, err := documents[0].Fields("base", "item")
	if err != nil {
		t.Fatal(err)
	}
	item, err := top["item"].Fields("x-y", "z", "absent")
	if err != nil {
		t.Fatal(err)
	}
	for key, want := range map[string][]string{"x-y": {"1.10"}, "z": {"new"}, "absent": nil} {
		if got, err := item[key].Texts(); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s = %q, %v; want %q", key, got, err, want)
		}
	}
	_, err = item["z"].Choice("newer", "older")
	if place, ok := errors.AsType[*Error](err); !ok || place.Error() != `f.yaml:4: unknown z "new"; did you mean "newer"?` {
		t.Errorf("got %v", err)
	}
}

func TestJSONEscapes(t *testing.T) {
	documents, err := Documents("f.json", []byte(`["\ud83d\udc69", "\\ud83d\\udc69", "a\/b"]`))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := documents[0].Texts(); err != nil || !slices.Equal(got, []string{"\U0001F469", `\ud83d\udc69`, "a/b"}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzDocuments(f *testing.F) {
	f.Add([]byte("a: &a\n\t<<: *a\n\tb: [1, {c: ~}]\n---\n\ufeff{\"d\": 2}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		documents, err := Documents("f.yaml", data)
		if _, ok := errors.AsType[*Error](err); err != nil && !ok {
			t.Fatalf("%v has no place", err)
		}
		for _, document := range documents {
			for _, item := range document.List() {
				pairs, _ := item.Pairs()
				for _, pair := range pairs {
					if text, _ := pair.Value.Text(); !utf8.ValidString(text) {
						t.Errorf("%q is not text", text)
					}
				}
			}
		}
	})
}
