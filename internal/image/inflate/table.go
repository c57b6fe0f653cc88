package inflate

const (
	// The root tables are indexed by this many bits of the stream: few enough to
	// share the L1 cache with the history. The assembly relies on the first two.
	litLenBits  = 11
	distBits    = 8
	precodeBits = 7

	litLenSubBits = maxCodeBits - litLenBits
	distSubBits   = maxCodeBits - distBits

	// invalidLength is a length symbol that must not occur, counted from endOfBlock.
	invalidLength = maxLitLenCodes - endOfBlock
)

// The tables decode one block's codes. In a valid code, at least two codewords share a subtable.
type tables struct {
	litLen    [1 << litLenBits]litLenEntry
	dist      [1 << distBits]distEntry
	litLenSub [maxSymbols / 2][1 << litLenSubBits]litLenEntry
	distSub   [len(distRanges) / 2][1 << distSubBits]distEntry
}

// lookUpLitLen returns the entry for the codeword that b starts with.
func (t *tables) lookUpLitLen(b uint64) litLenEntry {
	e := t.litLen[b%(1<<litLenBits)]
	if e&flagSubtable != 0 {
		return t.litLenSub[e.value()][b>>litLenBits%(1<<litLenSubBits)]
	}
	return e
}

// lookUpDist returns the entry for the codeword that b starts with.
func (t *tables) lookUpDist(b uint64) distEntry {
	e := t.dist[b%(1<<distBits)]
	if e.isSubtable() {
		return t.distSub[e.subtable()][b>>distBits%(1<<distSubBits)]
	}
	return e
}

// build fills the tables from the codeword lengths of the two codes, and
// reports whether those are valid.
func (t *tables) build(litLen, dist []uint8, scratch *code) bool {
	if !scratch.set(litLen) {
		return false
	}
	t.buildLitLen(scratch)
	if !scratch.set(dist) {
		return false
	}
	t.buildDist(scratch)
	return true
}

// buildLitLen grows the root table a bit at a time, so that each codeword is
// stored once and bulk copies do the repeating.
func (t *tables) buildLitLen(c *code) {
	t.litLen[0] = nonLiteralEntry(invalidLength, c.invalidBits|flagRare)
	var w codeword
	for n := uint(1); n <= litLenBits; n++ {
		double(t.litLen[:], n-1)
		for _, symbol := range c.withLength(n) {
			t.litLen[w.index()%(1<<litLenBits)] = symbolEntry(int(symbol), n)
			w = w.next(n)
		}
	}
	t.foldShortLengths(c)

	subtable := -1
	for n := uint(litLenBits + 1); n <= maxCodeBits; n++ {
		for _, symbol := range c.withLength(n) {
			i := w.index()
			if i < 1<<litLenBits { // the first codeword with its prefix ends in zeros
				subtable++
				t.litLen[i] = nonLiteralEntry(subtable, flagRare|flagSubtable)
			}
			e := symbolEntry(int(symbol), n)
			for i >>= litLenBits; i < 1<<litLenSubBits; i += 1 << (n - litLenBits) {
				t.litLenSub[subtable][i] = e
			}
			w = w.next(n)
		}
	}
}

// foldShortLengths gives a short length an entry of its own wherever the root
// table's index covers its extra bits as well as its codeword.
func (t *tables) foldShortLengths(c *code) {
	var end codeword
	for n := uint(1); n < litLenBits; n++ {
		symbols := c.withLength(n)
		end += codeword(len(symbols)) << (16 - n)
		// The length symbols come last among the codewords of each length.
		w := end
		for k := len(symbols) - 1; k >= 0 && symbols[k] > endOfBlock; k-- {
			w -= 1 << (16 - n)
			r := lengthRanges[symbols[k]-endOfBlock]
			bits := n + uint(r.extraBits)
			if r.extraBits == 0 || bits > litLenBits {
				continue
			}
			for extra := 0; extra < 1<<r.extraBits && int(r.base)+extra <= maxShortMatch; extra++ {
				e := nonLiteralEntry(int(r.base)+extra, bits)
				for i := w.index() | uint(extra)<<n; i < 1<<litLenBits; i += 1 << bits {
					t.litLen[i] = e
				}
			}
		}
	}
}

func (t *tables) buildDist(c *code) {
	t.dist[0] = newDistEntry(valueRange{}, c.invalidBits)
	if t.dist[0].isSubtable() {
		clear(t.distSub[0][:]) // an empty code's entry leads here, and must find itself again
	}
	var w codeword
	for n := uint(1); n <= distBits; n++ {
		double(t.dist[:], n-1)
		for _, symbol := range c.withLength(n) {
			t.dist[w.index()] = newDistEntry(distRanges[symbol], n)
			w = w.next(n)
		}
	}

	subtable := -1
	for n := uint(distBits + 1); n <= maxCodeBits; n++ {
		for _, symbol := range c.withLength(n) {
			i := w.index()
			if i < 1<<distBits {
				subtable++
				t.dist[i] = distEntry(subtable) << (8 * codeBitsByte)
			}
			e := newDistEntry(distRanges[symbol], n)
			for i >>= distBits; i < 1<<distSubBits; i += 1 << (n - distBits) {
				t.distSub[subtable][i] = e
			}
			w = w.next(n)
		}
	}
}

// A precodeTable decodes the code that a dynamic block's header is written in.
type precodeTable [1 << precodeBits]struct{ symbol, bits uint8 }

// build fills the table from the codeword lengths, and reports whether those are valid.
func (t *precodeTable) build(lengths []uint8, c *code) bool {
	if !c.set(lengths) {
		return false
	}
	t[0].symbol, t[0].bits = precodeSymbols, uint8(c.invalidBits) // no such symbol
	var w codeword
	for n := uint(1); n <= precodeBits; n++ {
		double(t[:], n-1)
		for _, symbol := range c.withLength(n) {
			e := &t[w.index()]
			e.symbol, e.bits = uint8(symbol), uint8(n)
			w = w.next(n)
		}
	}
	return true
}
