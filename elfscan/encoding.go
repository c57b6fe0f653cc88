package elfscan

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
)

// MarshalBinary encodes the object for a cache: only the same [Version] can
// decode it. Equal objects have equal encodings, which compress well.
func (o *Object) MarshalBinary() ([]byte, error) {
	size := 512 + len(o.exports.filter) + len(o.exports.blocks) + len(o.exports.records)
	for i := range o.Imports {
		size += len(o.Imports[i].Name) + 4
	}
	c := codec{out: binary.AppendUvarint(make([]byte, 0, size), Version)}
	c.object(o)
	return c.out, nil
}

// UnmarshalBinary decodes what MarshalBinary of the same [Version] wrote. It
// does not keep data.
func (o *Object) UnmarshalBinary(data []byte) error {
	// Every string of the object is a slice of this one copy.
	version, rest := cutUvarint(string(data))
	if version != Version {
		return fmt.Errorf("ELF facts are not in format %d", Version)
	}
	var decoded Object
	c := codec{decoding: true, in: rest}
	c.object(&decoded)
	if c.failed || c.in != "" || len(decoded.exports.filter)%8 != 0 || len(decoded.exports.blocks)%4 != 0 {
		return errors.New("ELF facts are damaged")
	}
	*o = decoded
	return nil
}

// A codec moves values to or from their encoding. One description of the
// format serves both ways, so the two cannot drift apart. Encoding never
// writes to the values.
type codec struct {
	decoding bool
	in       string
	failed   bool
	out      []byte
}

func (c *codec) object(o *Object) {
	number(c, &o.Class)
	number(c, &o.Data)
	number(c, &o.OSABI)
	number(c, &o.ABIVersion)
	number(c, &o.Machine)
	number(c, &o.Type)
	number(c, &o.Flags)
	number(c, &o.Flags1)
	number(c, &o.CPULevel)
	c.flags(&o.Dynamic, &o.HasRunPath, &o.BindNow, &o.ExecStack, &o.HasStackHeader, &o.Versioned, &o.StaticCUDARuntime, &o.PackedRelocations)
	c.text(&o.Damage, &o.Interpreter, &o.Soname, &o.RPath, &o.RunPath, &o.MinKernel, &o.ForwardCompat)
	c.texts(&o.Needed, &o.Filters, &o.Auxiliaries, &o.VersionDefs, &o.LibraryNames, &o.LoaderStrings, &o.NumPyModules)
	list(c, &o.Segments, func(s *Segment) { number(c, &s.Offset, &s.Address, &s.FileSize, &s.Align) })
	list(c, &o.VersionNeeds, func(n *VersionNeed) {
		c.text(&n.File, &n.Name)
		c.flags(&n.Weak)
	})
	c.constants(&o.Constants)
	list(c, &o.FatBinaries, func(f *FatBinary) {
		number(c, &f.Count)
		c.flags(&f.Embedded, &f.NoKernels)
		list(c, &f.Entries, c.gpuCode)
	})
	c.imports(&o.Imports)
	list(c, &o.exports.traits, func(e *Export) {
		c.text(&e.Version)
		c.flags(&e.Hidden, &e.Weak)
		number(c, &e.VersionIndex)
	})
	c.text(&o.exports.filter, &o.exports.blocks, &o.exports.records)
}

func (c *codec) gpuCode(e *GPUCode) {
	number(c, &e.Kind)
	number(c, &e.Codec)
	number(c, &e.SM, &e.PTXMajor, &e.PTXMinor)
	c.text(&e.Suffix)
}

func (c *codec) imports(imports *[]Import) {
	// The few distinct combinations of version and flags are written once.
	var traits []Import
	traitOf := map[Import]int{}
	if !c.decoding {
		for _, i := range *imports {
			i.Name = ""
			if _, ok := traitOf[i]; !ok {
				traitOf[i] = len(traits)
				traits = append(traits, i)
			}
		}
	}
	list(c, &traits, func(i *Import) {
		c.text(&i.Version, &i.File)
		c.flags(&i.Weak, &i.Lazy, &i.Copy)
	})
	list(c, imports, func(i *Import) {
		var trait int
		if !c.decoding {
			key := *i
			key.Name = ""
			trait = traitOf[key]
		}
		number(c, &trait)
		if trait >= len(traits) {
			c.failed = true
		} else if c.decoding {
			*i = traits[trait]
		}
		c.text(&i.Name)
	})
}

func (c *codec) constants(constants *map[string]uint64) {
	names := slices.Sorted(maps.Keys(*constants))
	list(c, &names, func(name *string) {
		value := (*constants)[*name]
		c.text(name)
		number(c, &value)
		if c.decoding {
			if *constants == nil {
				*constants = map[string]uint64{}
			}
			(*constants)[*name] = value
		}
	})
}

func number[T ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~int](c *codec, values ...*T) {
	for _, v := range values {
		if !c.decoding {
			c.out = binary.AppendUvarint(c.out, uint64(*v))
			continue
		}
		n, rest := cutUvarint(c.in)
		if len(rest) == len(c.in) || uint64(T(n)) != n || T(n) < 0 {
			c.failed, n = true, 0
		}
		*v, c.in = T(n), rest
	}
}

func (c *codec) flags(flags ...*bool) {
	var packed uint32
	for i, flag := range flags {
		if *flag {
			packed |= 1 << i
		}
	}
	number(c, &packed)
	if c.decoding {
		for i, flag := range flags {
			*flag = packed&(1<<i) != 0
		}
	}
}

func (c *codec) text(texts ...*string) {
	for _, s := range texts {
		length := len(*s)
		number(c, &length)
		switch {
		case !c.decoding:
			c.out = append(c.out, *s...)
		case length > len(c.in):
			c.failed = true
		default:
			*s, c.in = c.in[:length], c.in[length:]
		}
	}
}

func (c *codec) texts(lists ...*[]string) {
	for _, texts := range lists {
		list(c, texts, func(s *string) { c.text(s) })
	}
}

func list[T any](c *codec, items *[]T, each func(*T)) {
	length := len(*items)
	number(c, &length)
	if c.decoding {
		if c.failed || length > len(c.in) { // an item takes at least a byte
			c.failed = true
			return
		}
		if length > 0 {
			*items = make([]T, length)
		}
	}
	for i := 0; i < length && !c.failed; i++ {
		each(&(*items)[i])
	}
}

const badVarint = math.MaxUint64

// cutUvarint splits a varint off s. Without one, it returns badVarint and s.
func cutUvarint(s string) (uint64, string) {
	var n uint64
	for i := 0; i < len(s) && i < binary.MaxVarintLen64; i++ {
		n |= uint64(s[i]&0x7f) << (7 * i)
		if s[i] < 0x80 {
			return n, s[i+1:]
		}
	}
	return badVarint, s
}
