package images

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/oddci/oddci/box"
)

type processor struct {
	machine elf.Machine
	class   elf.Class
}

// archs are the architectures of boxes, all little-endian, as Go names them.
var archs = map[processor]string{
	{elf.EM_X86_64, elf.ELFCLASS64}:  "amd64",
	{elf.EM_AARCH64, elf.ELFCLASS64}: "arm64",
	{elf.EM_ARM, elf.ELFCLASS32}:     "arm",
	{elf.EM_MIPS, elf.ELFCLASS32}:    "mipsle",
}

// Architectures lists those that boxes have.
func Architectures() []string { return slices.Sorted(maps.Values(archs)) }

var (
	errCutExecutable = errors.New("the executable is cut short or damaged; build it again")
	errDynamic       = errors.New("it is dynamically linked, and boxes have no libraries; pack it with oddci pack, or link it statically")
)

// PlatformOf returns the platform that an ELF file is for.
func PlatformOf(header elf.FileHeader) (box.Platform, error) {
	arch, known := archs[processor{header.Machine, header.Class}]
	if !known || header.Data != elf.ELFDATA2LSB {
		return "", fmt.Errorf("it is for a processor that no box has; build it for one of %s", strings.Join(Architectures(), ", "))
	}
	if header.OSABI != elf.ELFOSABI_NONE && header.OSABI != elf.ELFOSABI_LINUX {
		return "", errors.New("it is for another system; build it for Linux")
	}
	return box.Linux(arch), nil
}

// checkExecutable reads the headers itself: [elf.NewFile] inflates sections, and
// is not meant for strangers' files.
func checkExecutable(code []byte) (box.Platform, error) {
	var header elf.Header64
	if _, err := binary.Decode(code, binary.LittleEndian, &header); err != nil {
		return "", errCutExecutable
	}
	class := elf.Class(code[elf.EI_CLASS])
	platform, err := PlatformOf(elf.FileHeader{
		Class: class, Data: elf.Data(code[elf.EI_DATA]), OSABI: elf.OSABI(code[elf.EI_OSABI]), Machine: elf.Machine(header.Machine),
	})
	if err != nil {
		return "", err
	}
	if kind := elf.Type(header.Type); kind != elf.ET_EXEC && kind != elf.ET_DYN || uint32(header.Entry) == 0 {
		return "", errors.New("it is a library or an object file; link it statically into an executable")
	}
	if class == elf.ELFCLASS32 {
		var short elf.Header32
		_, _ = binary.Decode(code, binary.LittleEndian, &short)
		header.Phoff, header.Phnum = uint64(short.Phoff), short.Phnum
	}
	return platform, checkSegments(code, class, header.Phoff, int(header.Phnum))
}

func checkSegments(code []byte, class elf.Class, offset uint64, count int) error {
	size := uint64(len(code))
	table := code[min(offset, size):]
	for range max(count, 1) {
		segment, n, err := readSegment(table, class)
		if err != nil || segment.Filesz > 0 && (segment.Off > size || segment.Filesz > size-segment.Off) {
			return errCutExecutable
		}
		if elf.ProgType(segment.Type) == elf.PT_INTERP {
			return errDynamic
		}
		table = table[n:]
	}
	return nil
}

func readSegment(table []byte, class elf.Class) (segment elf.Prog64, n int, err error) {
	if class == elf.ELFCLASS64 {
		n, err = binary.Decode(table, binary.LittleEndian, &segment)
		return segment, n, err
	}
	var short elf.Prog32
	n, err = binary.Decode(table, binary.LittleEndian, &short)
	return elf.Prog64{Type: short.Type, Off: uint64(short.Off), Filesz: uint64(short.Filesz)}, n, err
}
