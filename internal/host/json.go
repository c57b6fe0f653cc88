package host

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
)

// FormatVersion is the value of a profile's optional "version" key.
const FormatVersion = 1

// Fingerprint changes whenever anything in the profile does.
func (p *Profile) Fingerprint() string {
	text, _ := p.MarshalJSON() // Nothing in a profile can fail to encode.
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

// MarshalJSON writes the keys of a profile's file.
func (p *Profile) MarshalJSON() ([]byte, error) {
	level := ""
	if p.CPULevel != 0 {
		level = fmt.Sprintf("x86-64-v%d", p.CPULevel)
	}
	return json.Marshal(struct {
		Version           int               `json:"version"`
		Name              string            `json:"name,omitempty"`
		Arch              string            `json:"arch,omitempty"`
		Kernel            string            `json:"kernel,omitempty"`
		CPULevel          string            `json:"cpu_level,omitempty"`
		PageSize          int64             `json:"page_size,omitempty"`
		Driver            string            `json:"driver,omitempty"`
		GPUs              []GPU             `json:"gpus,omitempty"`
		Runtime           Runtime           `json:"runtime,omitempty"`
		Toolkit           string            `json:"toolkit,omitempty"`
		Env               map[string]string `json:"env,omitempty"`
		LibrariesComplete bool              `json:"libraries_complete,omitempty"`
		Libraries         []Library         `json:"libraries,omitempty"`
	}{
		FormatVersion, p.Name, p.Arch, p.Kernel, level, p.PageSize, p.Driver.String(), p.GPUs, p.Runtime, p.Toolkit.String(),
		p.Env, p.LibrariesComplete, p.Libraries,
	})
}
