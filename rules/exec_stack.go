package rules

import "github.com/imgcheck/imgcheck/internal/startup/ldso"

var execStack = Rule{
	ID:      "exec-stack",
	Summary: "a library asks for an executable stack, which this glibc refuses",
	Explanation: `Since glibc 2.41, dlopen fails with "cannot enable executable stack as shared object requires" unless the program itself started with one. Images meet this when their base moves to Debian 13 or a system as new.

Few libraries need such a stack. Most ask for it because an assembly file lacks a .note.GNU-stack section, and clearing the flag is safe.`,
	check:       checkExecStack,
	ignoresHost: true,
}

func checkExecStack(p *pass) {
	for u, failure := range p.failures(ldso.ExecStack) {
		p.report(u.at(failure.Path), draft{
			severity: unlessTolerated(failure), file: failure.File, subject: "executable stack", cause: p.origin(failure.File),
			message: "it asks for an executable stack, which glibc " + u.process.Libc().Version + " does not grant here",
			fix:     "link it with -Wl,-z,noexecstack, or with patchelf 0.18 or later: RUN patchelf --clear-execstack " + quoted(failure.File.Path),
		})
	}
}
