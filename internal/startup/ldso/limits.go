package ldso

// Limits on what one file can cost. No real file comes near them.
const (
	// maxLookups bounds the folders that one load searches, over all its needs.
	// A thousand libraries behind a thousand-folder RUNPATH take an eighth of it.
	maxLookups = 4 << 20

	// What lies past one of these is left out of a report that fails anyway.
	maxSearchDirs = 256
	maxSkipped    = 64
	maxUndefined  = 1 << 14 // in one object
)
