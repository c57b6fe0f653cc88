package sim

import "fmt"

// Work is counted in units of about what one Python expression costs.
const (
	// maxWork is some seconds of CPU, and over a hundred times what importing PyTorch takes.
	maxWork = 100_000_000
	// ShellStatementCost is high because each statement copies and compares the shell's variables.
	ShellStatementCost = 2000
	processCost        = 5000
)

// A Budget ends the following of start-up code that is too deep, does not end, or is no longer wanted.
type Budget struct {
	MaxDepth int          // of nested scripts, and of nested imports
	Canceled func() error // is asked now and then
	Err      error        // why the work was ended

	work, nextPoll int
}

// Spend counts work. The next call of Within notices if it was too much.
func (b *Budget) Spend(work int) { b.work += work }

// Within counts a step at some depth in a file, and tells whether the work may go on.
func (b *Budget) Within(depth int, file string) bool {
	const pollEvery = 10_000
	switch b.work++; {
	case b.Err != nil:
	case depth > b.MaxDepth:
		b.Err = fmt.Errorf("%s: scripts or imports nest more than %d deep; raise --max-import-depth if that is meant", file, b.MaxDepth)
	case b.work > maxWork:
		b.Err = fmt.Errorf("%s: the start-up code does not end within the limit on work; name the application with --entrypoint", file)
	case b.work > b.nextPoll:
		b.Err, b.nextPoll = b.Canceled(), b.work+pollEvery
	}
	return b.Err == nil
}
