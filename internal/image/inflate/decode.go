package inflate

const (
	endOfBlock = 256
	maxMatch   = 258
	// maxSymbolSize is the most bytes that a length and distance can touch.
	maxSymbolSize = 7

	// A bulk loop goes round once more only with bulkInputMargin bytes buffered
	// and the window filled no further than windowLimit. A round can hold two matches.
	bulkInputMargin = 32
	windowLimit     = windowSize - maxShortMatch - maxMatch
	// windowSlack takes what a bulk loop writes beyond the end of a match.
	windowSlack = 2 * maxShortMatch
)

// A decoder is the state that the symbol loops work on.
type decoder struct {
	tables       *tables // of the current block
	written      int     // window[:written] is output
	historyStart int     // matches may not reach before this, the start of the member
	in           input
	dynamic      tables
	window       [windowSize + windowSlack]byte
}

func (d *decoder) windowFull() bool { return d.written > windowLimit }

// slideWindow drops all output but the history.
func (d *decoder) slideWindow() {
	if drop := d.written - historySize; drop > 0 {
		d.written = copy(d.window[:], d.window[drop:d.written])
		d.historyStart = max(d.historyStart-drop, 0)
	}
}

// decodeHuffman decodes symbols until the block ends or the window is full.
//
// Nearly all of them go through decodeBulk, which stops before whatever it
// cannot deal with: the end of the block, of the buffered input or of the
// window, and any error. Every verdict on a stream is thus decodeSymbol's.
func (d *decoder) decodeHuffman() (blockEnded bool, err error) {
	for !blockEnded && err == nil {
		d.decodeBulk()
		if d.windowFull() {
			break
		}
		blockEnded, err = d.decodeSymbol()
	}
	return blockEnded, err
}

// decodeSymbol decodes one literal, match or end of block, with every check.
func (d *decoder) decodeSymbol() (blockEnded bool, err error) {
	in := &d.in
	in.fill(maxSymbolSize)
	e := d.tables.lookUpLitLen(in.peek())
	in.bitPos += int(e.bits())
	if in.overrun() {
		return false, in.truncated()
	}
	if e.isLiteral() {
		d.window[d.written] = e.value()
		d.written++
		return false, nil
	}

	length := int(e.value())
	if e&flagRare != 0 {
		if e.value() == 0 {
			return true, nil
		}
		r := lengthRanges[e.value()]
		if r.base == 0 {
			return false, in.corrupt()
		}
		length = int(r.base) + in.bits(uint(r.extraBits))
	}

	b := in.peek()
	dist := d.tables.lookUpDist(b)
	in.bitPos += int(dist.bits())
	from := d.written - dist.distance(b)
	if from == d.written || from < d.historyStart || in.overrun() {
		return false, in.corrupt()
	}
	for end := d.written + length; d.written < end; {
		d.written += copy(d.window[d.written:end], d.window[from:d.written])
	}
	return false, nil
}
