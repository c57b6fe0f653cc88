package rules

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/base/suggest"
	"github.com/imgcheck/imgcheck/internal/host"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

var driverCapability = Rule{
	ID:      "driver-capability",
	Summary: "a part of the driver is needed that NVIDIA_DRIVER_CAPABILITIES does not bring in",
	Explanation: `NVIDIA's hook gives a container only the parts of the driver that NVIDIA_DRIVER_CAPABILITIES names, by default
"compute,utility":

- compute: libcuda and its compilers
- utility: NVML and nvidia-smi
- video: libnvcuvid, libnvidia-encode and optical flow, with all of compute
- graphics or display: the OpenGL, EGL, Vulkan and OptiX libraries
- ngx: libnvidia-ngx

Anything else is absent, although the host has it:

    libnvcuvid.so.1: cannot open shared object file

A word that the hook does not know stops the container. CDI, GKE and Apptainer ignore the variable and bring the whole driver.

The rule also reports NVIDIA_VISIBLE_DEVICES set to "void" or left empty, for which the runtime brings nothing, and "none", for
which it brings no GPU. In the image itself that is only a warning, because "docker run --gpus" and Kubernetes replace the value.

To mend it, add the capability with ENV in the Dockerfile or in the pod's spec. Exporting it in an entry script is too late.`,
	check: checkDriverCapability,
}

func checkDriverCapability(p *pass) {
	if !p.host.HasGPU() {
		return
	}
	for _, word := range p.container.Request.Unknown {
		p.report(use{}, draft{
			subject: word,
			message: fmt.Sprintf("the runtime refuses to start the container: %s holds the unknown word %q%s", host.CapabilitiesVariable, word, p.hookAssumption()),
			fix:     "correct it, with commas between the words; " + suggest.Hint(word, host.CapabilityWords()),
		})
	}
	for _, need := range p.withheldNeeds() {
		p.reportWithheld(need)
	}
	p.checkVisibleDevices()
}

// A withheldNeed is a need for a file of the driver that the runtime was not asked for.
type withheldNeed struct {
	use
	draft
}

func (p *pass) withheldNeeds() []withheldNeed {
	return shared(p, "withheld needs", func() (needs []withheldNeed) {
		add := func(u use, d draft) {
			if p.container.Withholds(d.subject) {
				d.topic = path.Base(d.subject)
				needs = append(needs, withheldNeed{u, d})
				if d.topic == host.LibCUDA { // a framework that falls back to the CPU has the same cause
					d.topic = topicDriver
					needs = append(needs, withheldNeed{u, d})
				}
			}
		}
		for _, process := range p.trace.Processes {
			for _, load := range process.Loads {
				for _, failure := range load.Failures {
					if failure.Kind == ldso.NotFound {
						add(failureUse(process, load, failure), draft{subject: failure.Name})
					}
				}
			}
		}
		for _, refusal := range p.trace.Refusals {
			if refusal.Kind == graph.NotFound {
				add(refusalUse(refusal), draft{subject: refusal.Name, file: refusal.File})
			}
		}
		for _, d := range p.driverUses().all {
			if d.found == nil && !d.incidental {
				add(d.use, draft{subject: host.LibCUDA})
			}
		}
		for u := range p.uses() {
			for _, name := range u.object.ELF.LibraryNames {
				// Packaged libraries name the video libraries for features that few use. NCCL and the frameworks do call NVML.
				if name == host.LibCUDA || !p.container.Withholds(name) ||
					!p.isApplication(u.object.File) && (host.CapabilityFor(name) != host.Utility || !isCUDACode(u.object.File)) {
					continue
				}
				if found, _ := u.process.Search(u.object, name); found == nil {
					add(u, draft{subject: name, severity: Warning})
				}
			}
		}
		return needs
	})
}

func (p *pass) reportWithheld(need withheldNeed) {
	d := need.draft
	verb := "is needed"
	if d.severity == Warning {
		verb = "may be opened"
	}
	if p.container.Request.Devices == host.NoDriver {
		d.message = fmt.Sprintf("%s %s, but with %s=%s the runtime brings no driver", d.subject, verb, host.DevicesVariable, p.container.Getenv(host.DevicesVariable))
		d.fix, d.cause = "set "+host.DevicesVariable+"=all", host.DevicesVariable
		p.report(need.use, d)
		return
	}
	capability := string(host.CapabilityFor(d.subject))
	words := p.container.Request.Words
	setting := "is " + strings.Join(words, ",")
	if p.container.Getenv(host.CapabilitiesVariable) == "" {
		setting = "is not set, which means " + strings.Join(words, ",")
	}
	d.message = fmt.Sprintf("%s %s, but the runtime brings it only for the %s capability, and %s %s%s",
		d.subject, verb, capability, host.CapabilitiesVariable, setting, p.hookAssumption())
	// One line cures every finding of this rule.
	wanted := slices.Clone(words)
	for _, other := range p.withheldNeeds() {
		if word := string(host.CapabilityFor(other.subject)); !slices.Contains(wanted, word) && (word == capability || other.Reach == graph.Known) {
			wanted = append(wanted, word)
		}
	}
	d.fix = fmt.Sprintf("ENV %s=%s", host.CapabilitiesVariable, strings.Join(wanted, ","))
	if p.container.SetAtDeployment(host.CapabilitiesVariable) {
		d.fix = fmt.Sprintf("set %s=%s where the container is deployed", host.CapabilitiesVariable, strings.Join(wanted, ","))
	}
	d.cause = capability
	p.report(need.use, d)
}

// checkVisibleDevices warns of CUDA code in a container that may get no GPU.
func (p *pass) checkVisibleDevices() {
	d := draft{severity: Warning, subject: host.DevicesVariable, cause: host.DevicesVariable}
	switch request := p.container.Request; {
	case request.Devices == host.DriverOnly:
		d.message = fmt.Sprintf("CUDA is used, but with %s=none the runtime brings no GPU", host.DevicesVariable)
		d.fix = "set " + host.DevicesVariable + "=all"
	case request.ImageHidesGPUs:
		d.message = fmt.Sprintf(`CUDA is used, but the image sets %s=%s, so it gets no GPU unless the deployment asks for one, as "docker run --gpus" and Kubernetes do`,
			host.DevicesVariable, p.container.Getenv(host.DevicesVariable))
		d.fix = "ENV " + host.DevicesVariable + "=all"
	default:
		return
	}
	for _, user := range p.driverUses().all {
		if !user.incidental {
			p.report(user.asker(), d)
		}
	}
}
