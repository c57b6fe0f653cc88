// Package memo computes values when they are first asked for, once for each owner.
package memo

// A Table holds the values of one owner. The zero value is ready for use, by one goroutine.
type Table struct{ values map[*byte]any }

// An Owner keeps a table.
type Owner interface{ Memo() *Table }

// Once returns a function that calls compute the first time that it is given an owner's table.
//
//	var engines = memo.Once(findEngines)
//	for _, file := range engines(pass) {
func Once[O Owner, T any](compute func(O) T) func(O) T {
	key := new(byte)
	return func(owner O) T {
		table := owner.Memo()
		value, done := table.values[key].(T)
		if !done {
			value = compute(owner)
			if table.values == nil {
				table.values = map[*byte]any{}
			}
			table.values[key] = value
		}
		return value
	}
}
