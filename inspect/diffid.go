package inspect

import (
	"errors"
	"fmt"

	"github.com/imgcheck/imgcheck/internal/image/layer"
)

// maxHashedTwice is the largest compressed layer whose tar stream is hashed unasked. Without SHA instructions, the
// second hash costs more than inflating does. Wrong entries come from layers that scripts add, which are small.
const maxHashedTwice = 64 << 20

func (r *reader) hashesUnpacked(size int64) bool { return r.VerifyLayers || size <= maxHashedTwice }

// checkDiffIDs compares the layers with the digests that the config states for their tar streams, as runtimes do when they unpack.
func (r *reader) checkDiffIDs(p *plan, packs []*layer.Pack) error {
	if p.image.Digest == "" {
		return nil // an unpacked root has no config
	}
	if len(p.image.DiffIDs) != len(packs) {
		return errors.New("its config has no rootfs.diff_ids, so no runtime can unpack the image; build it again")
	}
	for i, pack := range packs {
		stated, own := p.image.DiffIDs[i], p.blobs[i].digest.String()
		const consequence = "so no runtime can unpack the image; build it again"
		switch known := pack.DiffID == own || r.hashesUnpacked(p.blobs[i].size); {
		case stated.Algorithm != "sha256", known && pack.DiffID == stated.String():
		case stated.String() == own:
			return fmt.Errorf("layer %d of %d: rootfs.diff_ids has the digest of the compressed layer and not of its tar stream, %s", i+1, len(packs), consequence)
		case known:
			return fmt.Errorf("layer %d of %d unpacks to %s, but rootfs.diff_ids has %s, %s", i+1, len(packs), pack.DiffID, stated, consequence)
		}
	}
	return nil
}
