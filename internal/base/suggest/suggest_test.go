package suggest

import "testing"

func TestClosest(t *testing.T) {
	known := []string{"driver", "gpus", "env", "runtime", "cpu_level"}
	for word, want := range map[string]string{
		"drvier": "driver", "DRIVERS": "driver", "driver_version": "driver", "gpu": "gpus", "evn": "env", "cpu": "cpu_level",
		"colour": "", "x": "", "": "",
	} {
		if got := Closest(word, known); got != want {
			t.Errorf("Closest(%q) = %q, want %q", word, got, want)
		}
	}
}
