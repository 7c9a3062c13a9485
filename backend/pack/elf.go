package pack

import (
	"bufio"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images"
)

const elfMagic = "\x7fELF"

// object is what the dynamic loader reads of an ELF file.
type object struct {
	platform       box.Platform
	runnable       bool // it is a program, and not only a library
	loader, soname string
	needed         []string
	rpath, runpath string

	// A file that has only symbols and debugging data after its segments
	// is cut to this size, under a header that lists no sections.
	size   int64
	header []byte
}

func (f file) isExecutable() bool {
	o, err := f.readObject()
	return err == nil && o.runnable
}

func (f file) readObject() (*object, error) {
	opened, size, err := f.open()
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	o, err := parseObject(opened, size)
	if err != nil {
		return nil, fmt.Errorf("%q: %w", f, err)
	}
	return o, nil
}

var errDamaged = errors.New("the ELF file is cut short or damaged; build or install it again")

func parseObject(r io.ReaderAt, size int64) (*object, error) {
	f, err := elf.NewFile(r)
	if err != nil {
		return nil, errDamaged
	}
	o := &object{size: size}
	if o.platform, err = images.PlatformOf(f.FileHeader); err != nil {
		return nil, err
	}
	const maxDynamic = 1 << 20
	var dynamic []byte
	for _, segment := range f.Progs {
		if segment.Filesz > 0 && (segment.Off > uint64(size) || segment.Filesz > uint64(size)-segment.Off) {
			return nil, errDamaged
		}
		switch segment.Type {
		case elf.PT_INTERP:
			o.loader, err = readString(segment.Open())
		case elf.PT_DYNAMIC:
			dynamic, err = io.ReadAll(io.LimitReader(segment.Open(), maxDynamic))
		}
		if err != nil {
			return nil, errDamaged
		}
	}
	if err := o.readDynamic(f, dynamic); err != nil {
		return nil, errDamaged
	}
	o.runnable = f.Type == elf.ET_EXEC || f.Type == elf.ET_DYN && f.Entry != 0 && (o.loader != "" || len(o.needed) == 0)
	return o, o.strip(f, r)
}

func readString(r io.Reader) (string, error) {
	const maxString = 1 << 16
	text, err := bufio.NewReaderSize(io.LimitReader(r, maxString), 256).ReadString(0)
	return strings.TrimSuffix(text, "\x00"), err
}

// readDynamic goes by the segments, as the loader does: a file need not have sections.
func (o *object) readDynamic(f *elf.File, table []byte) error {
	var tags []elf.Dyn64
	for {
		tag, n := readTag(f.Class, table)
		if tag.Tag == int64(elf.DT_NULL) {
			break
		}
		tags, table = append(tags, tag), table[n:]
	}
	stringTable := slices.IndexFunc(tags, func(tag elf.Dyn64) bool { return tag.Tag == int64(elf.DT_STRTAB) })
	var needed string
	fields := map[elf.DynTag]*string{elf.DT_NEEDED: &needed, elf.DT_SONAME: &o.soname, elf.DT_RPATH: &o.rpath, elf.DT_RUNPATH: &o.runpath}
	for _, tag := range tags {
		field := fields[elf.DynTag(tag.Tag)]
		if field == nil || stringTable < 0 {
			continue
		}
		text, err := stringAt(f, tags[stringTable].Val+tag.Val)
		if err != nil {
			return err
		}
		*field = text
		if field == &needed {
			o.needed = append(o.needed, text)
		}
	}
	return nil
}

// readTag returns DT_NULL at the table's end.
func readTag(class elf.Class, table []byte) (tag elf.Dyn64, n int) {
	if class == elf.ELFCLASS64 {
		n, _ = binary.Decode(table, binary.LittleEndian, &tag)
		return tag, n
	}
	var short elf.Dyn32
	n, _ = binary.Decode(table, binary.LittleEndian, &short)
	return elf.Dyn64{Tag: int64(short.Tag), Val: uint64(short.Val)}, n
}

func stringAt(f *elf.File, address uint64) (string, error) {
	for _, segment := range f.Progs {
		if offset := address - segment.Vaddr; segment.Type == elf.PT_LOAD && offset < segment.Filesz {
			return readString(io.NewSectionReader(segment, int64(offset), int64(segment.Filesz-offset)))
		}
	}
	return "", errDamaged
}

// toolSections are the prefixes of the sections that only debuggers and linkers read.
var toolSections = []string{
	".debug", ".zdebug", ".gdb_index", ".symtab", ".strtab", ".shstrtab", ".comment", ".note", ".gnu_debug", ".gnu.", ".GCC.",
	".ARM.attributes", ".pdr", ".mdebug", ".rustc", ".stab",
}

// strip leaves a file whole if it has anything unknown after its segments, since
// PyInstaller and its like keep a program's payload there.
func (o *object) strip(f *elf.File, r io.ReaderAt) error {
	header, tableAt, sizesAt := make([]byte, 64), 0x28, 0x3a
	if f.Class == elf.ELFCLASS32 {
		header, tableAt, sizesAt = header[:52], 0x20, 0x2e
	}
	if _, err := r.ReadAt(header, 0); err != nil {
		return errDamaged
	}
	tableOffset := header[tableAt : sizesAt-10]
	sectionsEnd := littleEndian(tableOffset) + uint64(len(f.Sections))*littleEndian(header[sizesAt:sizesAt+2])
	segmentsEnd := littleEndian(header[tableAt-len(tableOffset):tableAt]) + uint64(len(f.Progs))*littleEndian(header[sizesAt-4:sizesAt-2])
	for _, segment := range f.Progs {
		if segment.Filesz > 0 {
			segmentsEnd = max(segmentsEnd, segment.Off+segment.Filesz)
		}
	}
	for _, s := range f.Sections {
		if s.Type == elf.SHT_NOBITS || s.Offset+s.FileSize <= segmentsEnd {
			continue
		}
		if !slices.ContainsFunc(toolSections, func(prefix string) bool { return strings.HasPrefix(s.Name, prefix) }) {
			return nil
		}
		sectionsEnd = max(sectionsEnd, s.Offset+s.FileSize)
	}
	if sectionsEnd == uint64(o.size) && segmentsEnd >= uint64(len(header)) && segmentsEnd < sectionsEnd {
		clear(tableOffset)
		clear(header[sizesAt+2:])
		o.size, o.header = int64(segmentsEnd), header
	}
	return nil
}

func littleEndian(field []byte) uint64 {
	var wide [8]byte
	copy(wide[:], field)
	return binary.LittleEndian.Uint64(wide[:])
}

// stripped returns the file's entry without what it does not need to run.
func (o *object) stripped(e entry) entry {
	e.size, e.head, e.skip = o.size, o.header, int64(len(o.header))
	return e
}
