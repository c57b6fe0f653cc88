package python

import (
	"slices"

	"github.com/imgcheck/imgcheck/internal/image/pyscan"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
)

type function struct {
	def    *pyscan.Statement
	frame  *frame
	called bool
	active int // calls that have not returned
}

// call runs a function of the reduced program.
func (in *Interpreter) call(fn *function, args arguments) value {
	// A function may call itself to try the next of a few names. A longer recursion is not followed.
	const maxRecursion = 2
	if fn.active > maxRecursion || fn.active > 0 && len(fn.def.Parameters) == 0 {
		return value{}
	}
	f := &frame{module: fn.frame.module, scope: map[string]value{}, outer: fn.frame}
	if fn.def.Generator {
		f.yielded = new([]value)
	}
	for i, parameter := range fn.def.Parameters {
		v, given := args.get(i, parameter.Name)
		if parameter.Rest {
			v = listOf(slices.Clone(args.positional[min(i, len(args.positional)):]))
			if args.open {
				v = value{}
			}
			args.positional = nil // the parameters that follow are passed by name
		} else if !given && parameter.Default != nil {
			v = in.evaluate(fn.frame, parameter.Default)
		}
		f.scope[parameter.Name] = v
	}
	local, where := in.local, in.where
	if f.module.file != nil && f.module.path != where.To {
		in.where = where.Then(graph.Import, f.module.path)
	}
	fn.called = true
	fn.active++
	in.nesting++
	in.block(f, fn.def.Body)
	in.nesting--
	fn.active--
	in.local, in.where = local, where
	if f.unsure {
		return value{}
	}
	if fn.def.Generator {
		return listOf(*f.yielded)
	}
	return f.result
}
