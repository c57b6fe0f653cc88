//go:build !amd64 || purego

package inflate

// useAssembly exists for the tests, which run every loop that a machine has.
var useAssembly = false

func (d *decoder) decodeBulk() { d.decodeBulkPortable() }
