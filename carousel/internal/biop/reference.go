// Package biop encodes and decodes the objects of a DSM-CC object carousel and
// the references between them (ISO/IEC 13818-6, ETSI TR 101 202).
package biop

import (
	"errors"
	"strings"

	"github.com/oddci/oddci/internal/field"
)

// Kind is an object's type, without the NUL that ends it on the wire.
type Kind string

// The kinds of object.
const (
	Gateway     Kind = "srg"
	Directory   Kind = "dir"
	File        Kind = "fil"
	Stream      Kind = "str"
	StreamEvent Kind = "ste"
)

// IsDirectory reports whether objects of this kind hold bindings.
func (k Kind) IsDirectory() bool { return k == Gateway || k == Directory }

var longKinds = map[string]Kind{
	"dsm::servicegateway": Gateway, "dsm::directory": Directory, "dsm::file": File,
	"dsm::stream": Stream, "biop::streamevent": StreamEvent,
}

func parseKind(text []byte) Kind {
	name := strings.ToLower(parseName(text))
	if kind, ok := longKinds[name]; ok {
		return kind
	}
	return Kind(name)
}

func parseName(text []byte) string { return strings.TrimSuffix(string(text), "\x00") }

func nulTerminated[T ~string](name T) []byte { return append([]byte(name), 0) }

// What a tap points to.
const (
	UseStatusAndEvents = 0x000C
	UseEvents          = 0x000D
	UseDelivery        = 0x0016 // the stream with the DII
	UseObject          = 0x0017 // the stream with the blocks
)

// Tap names an elementary stream by its association tag.
type Tap struct {
	Use, Tag uint16
	Selector []byte
}

func appendTaps(w field.Writer, taps ...Tap) field.Writer {
	w = w.U8(uint8(len(taps)))
	for _, tap := range taps {
		w = w.U16(0).U16(tap.Use).U16(tap.Tag).Bytes8(tap.Selector)
	}
	return w
}

// readTaps reads count:8 {id:16 use:16 association_tag:16 selector<8>}.
func readTaps(r *field.Reader) (taps []Tap) {
	for n := r.U8(); n > 0 && !r.Short(); n-- {
		r.U16()
		taps = append(taps, Tap{Use: r.U16(), Tag: r.U16(), Selector: r.Bytes8()})
	}
	return taps
}

const (
	tagProfileBody     = 0x49534F06
	tagLiteOptions     = 0x49534F05
	tagObjectLocation  = 0x49534F50
	tagConnBinder      = 0x49534F40
	tagServiceLocation = 0x49534F46
)

// Reference is an IOR: where an object is, and which DII lists its module.
type Reference struct {
	Kind        Kind
	Carousel    uint32
	Module      uint16
	Key         string
	Tag         uint16
	Transaction uint32
	Timeout     uint32 // in microseconds
	// Elsewhere marks a link into another carousel, of which only Carousel is known.
	Elsewhere bool
}

// Append appends the IOR.
func (ref Reference) Append(w field.Writer) field.Writer {
	location := field.Writer{}.U32(ref.Carousel).U16(ref.Module).U8(1, 0).Bytes8([]byte(ref.Key))
	selector := field.Writer{}.U16(1).U32(ref.Transaction).U32(ref.Timeout)
	profile := field.Writer{0, 2}.U32(tagObjectLocation).Bytes8(location).
		U32(tagConnBinder).Bytes8(appendTaps(nil, Tap{UseDelivery, ref.Tag, selector}))
	return w.Bytes32(nulTerminated(ref.Kind)).U32(1).U32(tagProfileBody).Bytes32(profile)
}

// ParseGateway returns the reference to the root in a DSI's private data.
func ParseGateway(private []byte) (Reference, error) {
	r := field.NewReader(private)
	ref := readReference(r)
	if r.Short() || !ref.Kind.IsDirectory() || ref.Elsewhere {
		return Reference{}, errors.New("the DSI names no service gateway")
	}
	return ref, nil
}

// AppendGateway appends the private data of a DSI whose root is ref.
func AppendGateway(w field.Writer, ref Reference) field.Writer {
	return ref.Append(w).U8(0, 0).U16(0) // no taps, contexts or user info
}

// readReference reads an IOR:
//
//	kind<32> padding to four bytes, count:32 {profile_tag:32 profile<32>}
func readReference(r *field.Reader) Reference {
	kind := r.Bytes32()
	r.Bytes(uint32(-len(kind) & 3))
	ref := Reference{Kind: parseKind(kind), Elsewhere: true}
	for n := r.U32(); n > 0 && !r.Short(); n-- {
		tag, profile := r.U32(), field.NewReader(r.Bytes32())
		if ref.Elsewhere && (tag == tagProfileBody || tag == tagLiteOptions) {
			ref.readProfile(profile)
		}
	}
	return ref
}

// readProfile reads byte_order:8 count:8 {tag:32 component<8>}, with these components:
//
//	object location:   carousel_id:32 module_id:16 version:16 key<8>
//	connection binder: taps, with the selector type:16 transaction:32 timeout:32
//	service location:  address<8>, which starts AFI:8 type:8 carousel_id:32
func (ref *Reference) readProfile(profile *field.Reader) {
	profile.U8() // byte order
	for n := profile.U8(); n > 0 && !profile.Short(); n-- {
		tag, r := profile.U32(), field.NewReader(profile.Bytes8())
		switch tag {
		case tagObjectLocation:
			ref.Carousel, ref.Module = r.U32(), r.U16()
			r.U16() // BIOP version
			ref.Key = string(r.Bytes8())
			ref.Elsewhere = r.Short()
		case tagConnBinder:
			ref.readBinder(r)
		case tagServiceLocation:
			address := field.NewReader(r.Bytes8())
			address.U16() // AFI and type
			ref.Carousel = address.U32()
		}
	}
}

func (ref *Reference) readBinder(r *field.Reader) {
	for _, tap := range readTaps(r) {
		if tap.Use == UseDelivery {
			selector := field.NewReader(tap.Selector)
			selector.U16() // selector type
			ref.Tag, ref.Transaction, ref.Timeout = tap.Tag, selector.U32(), selector.U32()
			return
		}
	}
}

// ModuleInfo is what a DII says about a module of an object carousel.
type ModuleInfo struct {
	Timeout     uint32 // for the whole module and between blocks, in microseconds
	Tag         uint16 // of the stream with the blocks
	Tagged      bool   // whether a decoded one has that tag
	Descriptors []byte
}

// Append appends the BIOP::ModuleInfo.
func (m ModuleInfo) Append(w field.Writer) field.Writer {
	w = w.U32(m.Timeout).U32(m.Timeout).U32(1)
	return appendTaps(w, Tap{Use: UseObject, Tag: m.Tag}).Bytes8(m.Descriptors)
}

// ParseModuleInfo reports false where info is something else, as in a data carousel.
//
//	module_timeout:32 block_timeout:32 min_block_time:32 taps descriptors<8>
func ParseModuleInfo(info []byte) (ModuleInfo, bool) {
	r := field.NewReader(info)
	m := ModuleInfo{Timeout: r.U32()}
	r.U64() // block timeout and least block time
	taps := readTaps(r)
	m.Descriptors = r.Bytes8()
	for _, tap := range taps {
		if tap.Use == UseObject || tap.Use == UseDelivery {
			m.Tag, m.Tagged = tap.Tag, true
			return m, !r.Short()
		}
	}
	return m, !r.Short() && r.Len() == 0
}
