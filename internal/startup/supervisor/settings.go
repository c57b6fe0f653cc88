package supervisor

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/ini.v1"

	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// settings are the parts of supervisord's and uWSGI's ini files that decide what runs.
type settings []section

type section struct {
	Name   string
	Values map[string][]string
}

func (s section) last(keys ...string) string {
	for _, key := range keys {
		if values := s.Values[key]; len(values) > 0 {
			return values[len(values)-1]
		}
	}
	return ""
}

var settingsFiles = state.NewTextSummary(facts.Reducer{Name: "supervisor ini 1", Limit: 1 << 20, Takes: func(name string, _ []byte) bool {
	return slices.Contains([]string{".conf", ".ini", ".cfg"}, path.Ext(name))
}}, readSettings)

var (
	wantedSection = regexp.MustCompile(`(?m)^\s*\[(supervisord\]|include\]|uwsgi\]|(fcgi-)?program:|eventlistener:)`)
	wantedKeys    = slices.Concat(strings.Fields("command directory user autostart files"), uwsgiOptions)
	assignment    = regexp.MustCompile(`(\w+)\s*=\s*("[^"]*"|'[^']*'|[^,\n]*)`)
	// publicVariable matches the variables whose values are kept. Others may be secrets.
	publicVariable = regexp.MustCompile(`^(LD_\w+|PYTHON\w+|\w*PATH|\w*HOME|VIRTUAL_ENV|NODE_ENV|NODE_OPTIONS|DJANGO_SETTINGS_MODULE|FLASK_APP)$`)
)

func readSettings(data []byte) *settings {
	if !wantedSection.Match(data) {
		return nil
	}
	file, err := ini.LoadSources(ini.LoadOptions{
		AllowPythonMultilineValues: !bytes.Contains(data, []byte("[uwsgi]")), AllowShadows: true, InsensitiveKeys: true, IgnoreContinuation: true,
		SpaceBeforeInlineComment: true, SkipUnrecognizableLines: true, PreserveSurroundedQuote: true,
	}, data)
	if err != nil {
		return nil
	}
	var all settings
	for _, read := range file.Sections() {
		if !wantedSection.MatchString("[" + read.Name() + "]") {
			continue
		}
		kept := section{read.Name(), map[string][]string{}}
		for _, key := range read.Keys() {
			switch name := key.Name(); {
			case name == "environment" || name == "env":
				kept.Values["env"] = variables(strings.Join(key.ValueWithShadows(), "\n"))
			case slices.Contains(wantedKeys, name):
				kept.Values[name] = key.ValueWithShadows()
			}
		}
		all = append(all, kept)
	}
	return &all
}

func variables(text string) (list []string) {
	for _, match := range assignment.FindAllStringSubmatch(text, state.MaxItems) {
		value := state.Unknown
		if publicVariable.MatchString(match[1]) {
			value = strings.Trim(strings.TrimSpace(match[2]), `"'`)
		}
		list = append(list, match[1]+"="+value)
	}
	return list
}

// withVariables sets a section's variables, each value as expand gives it.
func withVariables(c state.Command, s section, expand func(string) string) state.Command {
	for _, setting := range s.Values["env"] {
		name, value, _ := strings.Cut(setting, "=")
		c.Env = c.Env.With(name, expand(value))
	}
	return c
}
