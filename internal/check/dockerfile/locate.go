package dockerfile

// Locate takes the history text ("created_by") of each layer, bottom first, and returns the line of the
// instruction that made each. A layer of the base image gets the line of its FROM, and a layer that cannot be
// placed gets 0. The stage that was built is the one that fits the history best. The result is nil when the
// file does not describe the image at all.
func (f *File) Locate(history []string) []int {
	records := make([]record, len(history))
	for i, createdBy := range history {
		records[i] = parseRecord(createdBy)
	}
	var best stage
	var bestPairs []pair
	bestScore, bestLeft := -1, 0
	for _, candidate := range f.stages {
		pairs, score := align(candidate.steps, records)
		// A stage that extends the one that was built fits as well as it does, but has steps left over.
		left := len(candidate.steps) - len(pairs)
		winsTie := score == 0 || left <= bestLeft
		if score > bestScore || score == bestScore && winsTie {
			best, bestPairs, bestScore, bestLeft = candidate, pairs, score, left
		}
	}
	if len(bestPairs) == 0 && certainLayers(best.steps) > 0 {
		return nil
	}

	lines := make([]int, len(records))
	first := pair{step: len(best.steps), layer: len(records)}
	if len(bestPairs) > 0 {
		first = bestPairs[0]
	}
	// Steps that were edited since the build still made layers, which are not the base image's.
	for layer := range first.layer - certainLayers(best.steps[:first.step]) {
		lines[layer] = best.baseLine
	}
	for _, p := range bestPairs {
		lines[p.layer] = best.steps[p.step].line
	}
	return lines
}

func certainLayers(steps []step) int {
	count := 0
	for _, s := range steps {
		if s.verb != "WORKDIR" {
			count++
		}
	}
	return count
}

type pair struct{ step, layer int }

// align pairs steps with records, keeping the order of both, so that the sum of their fits is highest.
// Among equals it takes the top layers, since a base image may have been built with the same words.
func align(steps []step, records []record) ([]pair, int) {
	// score[s][r] is the best sum for the first s steps and the first r records.
	score := make([][]int, len(steps)+1)
	score[0] = make([]int, len(records)+1)
	for s, current := range steps {
		row := make([]int, len(records)+1)
		for r, recorded := range records {
			row[r+1] = max(row[r], score[s][r+1], score[s][r]+current.fit(recorded))
		}
		score[s+1] = row
	}
	var pairs []pair
	for s, r := len(steps), len(records); s > 0 && r > 0; {
		switch fit := steps[s-1].fit(records[r-1]); {
		case fit != unlike && score[s][r] == score[s-1][r-1]+fit:
			s, r = s-1, r-1
			pairs = append([]pair{{step: s, layer: r}}, pairs...)
		case score[s][r] == score[s-1][r]:
			s--
		default:
			r--
		}
	}
	return pairs, score[len(steps)][len(records)]
}
