package host

import (
	"maps"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/base/environ"
	"github.com/imgcheck/imgcheck/internal/image/facts"
)

// The variables through which a container asks NVIDIA's runtime for the driver.
const (
	CapabilitiesVariable = "NVIDIA_DRIVER_CAPABILITIES"
	DevicesVariable      = "NVIDIA_VISIBLE_DEVICES"
)

// Capability is a part of the driver that NVIDIA_DRIVER_CAPABILITIES can name.
type Capability string

// The capabilities that bring files.
const (
	Compute  Capability = "compute"
	Utility  Capability = "utility"
	Video    Capability = "video"
	Graphics Capability = "graphics"
	NGX      Capability = "ngx"
)

// capabilityWords says what each word brings (src/options.h of libnvidia-container).
var capabilityWords = map[string][]Capability{
	"compute": {Compute}, "utility": {Utility}, "video": {Video, Compute}, "graphics": {Graphics},
	"display": {Graphics}, "ngx": {NGX}, "compat32": nil, "all": {Compute, Utility, Video, Graphics, NGX},
}

// CapabilityWords returns the words that NVIDIA_DRIVER_CAPABILITIES may hold.
func CapabilityWords() []string { return slices.Sorted(maps.Keys(capabilityWords)) }

// Devices says whether a container is given the GPUs.
type Devices int

// What NVIDIA_VISIBLE_DEVICES can ask for.
const (
	WithGPUs   Devices = iota
	DriverOnly         // "none"
	NoDriver           // "void", or empty
)

// Request is what a container's environment asks of a host's runtime, as far as that runtime listens.
type Request struct {
	Devices Devices
	// ImageHidesGPUs is set when the image's own NVIDIA_VISIBLE_DEVICES asks for none, and only the deployment can replace it.
	ImageHidesGPUs bool
	// Words are those of NVIDIA_DRIVER_CAPABILITIES, or its default, when they limit what is granted.
	Words []string
	// Granted lists the parts of the driver that the container gets.
	Granted []Capability
	// Unknown lists the words of NVIDIA_DRIVER_CAPABILITIES for which the hook refuses to start the container.
	Unknown []string
}

// newEnvironment merges lists so that each key stands once; a later value replaces an earlier one.
func newEnvironment(lists ...[]string) environ.List {
	var merged environ.List
	places := map[string]int{}
	for _, entry := range slices.Concat(lists...) {
		key, _, _ := strings.Cut(entry, "=")
		if i, seen := places[key]; seen {
			merged[i] = entry
		} else {
			places[key], merged = len(merged), append(merged, entry)
		}
	}
	return merged
}

// oldStyle reports whether the image predates NVIDIA's variables, as the toolkit's IsLegacy tells.
func oldStyle(e environ.List) bool {
	return e.Get("CUDA_VERSION") != "" && e.Get("NVIDIA_REQUIRE_CUDA") == ""
}

// environments returns what is set at deploy time, and that on top of what the image sets.
func environments(img *facts.Image, p *Profile, env []string) (deployed, whole environ.List) {
	var fromProfile []string
	for _, key := range slices.Sorted(maps.Keys(p.Env)) {
		fromProfile = append(fromProfile, key+"="+p.Env[key])
	}
	deployed = newEnvironment(fromProfile, env)
	return deployed, newEnvironment(img.Config.Env, deployed)
}

func newRequest(p *Profile, deployed, whole environ.List) Request {
	if p.Mode() == RuntimeNone {
		return Request{Devices: NoDriver}
	}
	request := Request{Granted: capabilityWords["all"]}
	// The image's own value does not count: "docker --gpus" and the Kubernetes device plugin replace it.
	// Nor does any with plain CDI, where the engine names the devices.
	if value, set := whole.Lookup(DevicesVariable); set && (p.RuntimeOrDefault() == RuntimeNVIDIA || p.RuntimeOrDefault() == RuntimeHook) {
		if _, atDeployment := deployed.Lookup(DevicesVariable); atDeployment {
			request.Devices = parseDevices(value)
		} else {
			request.ImageHidesGPUs = parseDevices(value) != WithGPUs
		}
	}
	if request.Devices == NoDriver {
		return Request{Devices: NoDriver}
	}
	if p.Mode() != RuntimeHook {
		return request
	}
	value, set := whole.Lookup(CapabilitiesVariable)
	if !set && oldStyle(whole) {
		return request
	}
	if value == "" {
		value = "compute,utility"
	}
	words := listed(value)
	if slices.Contains(words, "all") {
		return request
	}
	request.Words, request.Granted = words, nil
	for _, word := range words {
		brought, known := capabilityWords[word]
		if !known {
			request.Unknown = append(request.Unknown, word)
		}
		request.Granted = append(request.Granted, brought...)
	}
	if len(request.Unknown) > 0 {
		// Nothing starts. Going on as if all were granted finds the faults that would come next, and no echo of this one.
		request.Granted = capabilityWords["all"]
	}
	return request
}

func parseDevices(value string) Devices {
	words := listed(value)
	if len(words) == 0 || slices.Contains(words, "void") {
		return NoDriver
	}
	if i := slices.IndexFunc(words, func(w string) bool { return w == "all" || w == "none" }); i >= 0 && words[i] == "none" {
		return DriverOnly
	}
	return WithGPUs
}

func listed(value string) []string {
	var words []string
	for word := range strings.SplitSeq(value, ",") {
		if word = strings.TrimSpace(word); word != "" {
			words = append(words, word)
		}
	}
	return words
}

// Grants reports whether the container gets a part of the driver.
func (r Request) Grants(capability Capability) bool { return slices.Contains(r.Granted, capability) }
