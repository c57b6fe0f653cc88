package jsscan

import (
	"slices"
	"strings"
	"testing"
)

func sure(name string) Load                   { return Load{Name: name} }
func under(name string, flags Flags) Load     { return Load{Name: name, Guard: Guard{Flags: flags}} }
func when(name string, condition string) Load { return Load{Name: name, Guard: Guard{When: condition}} }

var sources = map[string][]Load{
	"#!/usr/bin/env node\nrequire('a'); return":                                                               {sure("a")},
	`import a from "a"; export * from './b.js'; await import('c')`:                                            {{Kind: Import, Name: "a"}, {Kind: Import, Name: "./b.js"}, {Kind: Import, Name: "c"}},
	`try { require('a') } catch { require('b') }`:                                                             {under("a", Tried), under("b", Conditional)},
	`try { require('a') } catch (e) { log(e); process.exit(1) }`:                                              {sure("a")},
	`main(); function main() { require('a') } function f() { require('b') }`:                                  {sure("a"), under("b", Uncalled)},
	`(async () => { require('a') })().catch(log)`:                                                             {under("a", Tried)},
	`(function () { if (x) return; require('a') }).call(this)`:                                                {under("a", Conditional)},
	`app.get('/', () => require('a')); app.on('x', () => require('b'))`:                                       {under("a", Handed), under("b", Uncalled)},
	`if (process.platform === 'win32') require('a'); else require('b')`:                                       {sure("b")},
	`if (process.env.NODE_ENV !== 'production') require('a'); require.main === module && require('b')`:        {when("a", "!NODE_ENV=production"), when("b", "main")},
	`for (;;) { if (x) break } require('a')`:                                                                  {sure("a")},
	`try { require('a') } catch (e) { if (x) throw e; throw other }`:                                          {sure("a")},
	"function f() { require('a') }\n/* the rest of the file, which is longer than its head */ f()":            {sure("a")},
	`(function (require) { require('bundled') })(own)`:                                                        nil,
	"const {join} = require('node:path'), n = 'b'; require(join(__dirname, '..', n)); require(`./c/${x}.js`)": {sure("node:path"), sure("./../b"), sure("./c/*.js")},
	`import {createRequire} from 'module'; const r = createRequire(import.meta.url); r('a')`:                  {{Kind: Import, Name: "module"}, sure("a")},
	`function D() { require('bindings')('d.node') } module.exports = D`:                                       {{Kind: Addon, Name: "d.node", Guard: Guard{Flags: Exported}}, under("bindings", Exported)},
	`require('child_process').execSync('psql --password hunter2')`:                                            {{Kind: Spawn, Name: "psql"}, sure("child_process")},
	`import('https://me:hunter2@example.com/a.js')`:                                                           {{Kind: Import, Name: Any}},
}

func TestScan(t *testing.T) {
	for source, want := range sources {
		if got := Scan([]byte(source)); got == nil || !slices.Equal(got.Loads, want) {
			t.Errorf("%s\n got %+v\nwant %+v", source, got, want)
		}
	}
}

func TestALongChainIsNotRead(t *testing.T) {
	for _, link := range []string{"+1", ".b", "()", "[0]"} {
		if got := Scan([]byte("require('a'); x" + strings.Repeat(link, 50_000))); got != nil {
			t.Errorf("%s: got %v", link, got)
		}
	}
}

func FuzzScan(f *testing.F) {
	for source := range sources {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		if module := Scan([]byte(source)); module != nil {
			for _, load := range module.Loads {
				if !plainName.MatchString(load.Name) {
					t.Errorf("kept %q", load.Name)
				}
			}
		}
	})
}
