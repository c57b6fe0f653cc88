package rules

import (
	"fmt"
	"path"
	"strings"

	"github.com/imgcheck/imgcheck/internal/host"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

var forwardCompat = Rule{
	ID:      "forward-compat",
	Summary: "a cuda-compat library is loaded on a GPU or driver that cannot use it",
	Explanation: `NVIDIA's cuda-compat package holds a newer libcuda that runs on an older kernel module. It is loaded when the image
puts it on the search path, or when NVIDIA's runtime finds it in /usr/local/cuda/compat and the host's driver is of an older
branch. The runtime does not ask whether the GPU is eligible.

On a GeForce or Titan card it fails with error 804:

    forward compatibility was attempted on non supported HW

On a host whose driver is newer than the library, or of a branch that the library does not support, it fails with error 803:

    system has unsupported display driver / cuda driver combination

The supported branches are read from the library's own note. For older libraries, which have none, the branches in
NVIDIA_REQUIRE_CUDA and a table are used, and the finding is a warning where they disagree or are unconfirmed.

To mend it, leave the compat folder out of LD_LIBRARY_PATH and ld.so.conf, so that the runtime decides; for GeForce hosts,
delete the folder or upgrade the driver.`,
	check:             checkForwardCompat,
	curedBySearchPath: true,
}

func checkForwardCompat(p *pass) {
	for _, d := range p.driverUses().all {
		if d.inImage == nil || d.inImage.Kind != host.DriverCompat || p.container.Request.Devices != host.WithGPUs {
			continue
		}
		automatic := p.container.CompatDir != "" && d.found.By == ldso.ByCache
		if automatic && len(p.refusals()) > 0 {
			continue // the runtime stops before it switches the library on
		}
		verdict := p.judgeCompat(*d.inImage)
		if verdict.unchecked != "" {
			p.notChecked("%s", verdict.unchecked)
		}
		severity, problem := verdict.severity, verdict.problem
		if problem == "" {
			continue
		}
		if d.incidental {
			severity = Warning
		}
		message := fmt.Sprintf("%s; it is loaded because %s", problem, foundThrough(d.found))
		dir := path.Dir(d.found.Path)
		fix := "delete it: RUN rm " + quoted(d.found.File.Path)
		if folder := path.Dir(d.found.File.Path); strings.HasSuffix(folder, "compat") { // never a folder that holds other things
			fix = "delete it: RUN rm -r " + quoted(folder)
		}
		switch {
		case automatic:
			message = fmt.Sprintf("%s; NVIDIA's runtime switches it on because the host's driver is older", problem)
			if p.host.Toolkit.IsZero() {
				message += `. This assumes NVIDIA's hook in a release that does so, as all but 1.17.4 to 1.17.6 do; set "toolkit" in the profile to say which`
			}
		case d.found.By == ldso.ByLibraryPath && p.compatWouldReturn(d):
			fix = fmt.Sprintf("take %s out of LD_LIBRARY_PATH, and %s", dir, fix)
		case d.found.By == ldso.ByLibraryPath:
			fix = fmt.Sprintf("take %s out of LD_LIBRARY_PATH", dir)
		case d.found.By == ldso.ByCache:
			fix = fmt.Sprintf("take %s out of /etc/ld.so.conf.d, or %s", dir, fix)
		}
		if p.host.Driver.Before(d.inImage.Version) && automatic {
			fix += fmt.Sprintf(" (if driver %s is new enough for the image's CUDA); or upgrade the host's driver to %d or later", p.host.Driver, d.inImage.Version.Major())
		}
		p.report(d.atDriver(), draft{severity: severity, subject: host.LibCUDA, message: message, fix: fix, cause: "compat library", topic: topicDriver})
	}
}

// compatWouldReturn reports whether the runtime would switch on a library that the search path no longer names.
func (p *pass) compatWouldReturn(d *driverUse) bool {
	return p.container.CompatDir == path.Dir(d.found.File.Path)
}
