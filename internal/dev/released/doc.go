// Package released holds every later commit to what commit 7041040 released. Its tests let anything be
// added, and nothing be removed or changed.
//
// The files in testdata are that commit's. Its binary wrote profile.json, profile.yaml, baseline.json, the two
// databases with their answers, and what cli.txtar and api.txtar expect; it read the others. They are never
// made anew. To pin one more command or request, add an empty section for it and record only that:
//
//	go test ./internal/dev/released -record /path/to/the/released/imgcheck
package released
