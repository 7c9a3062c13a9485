// Package builtin assembles the default image, a WASI module that copies stdin
// to stdout.
package builtin

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/oddci/oddci/box"
)

// Blob returns the module.
var Blob = sync.OnceValue(func() box.Blob { return box.NewBlob(assemble()) })

// Image returns the image whose only blob is [Blob].
func Image() box.Image {
	return box.Image{Programs: map[box.Platform]box.Digest{box.WASI: Blob().Digest}}
}

// Program returns the image as a sandbox takes it.
func Program() box.Program { return box.Program{Platform: box.WASI, Code: Blob()} }

// The module's one page of memory.
const (
	vectorStart  = 0 // an iovec: where the bytes are
	vectorLength = 4 // and how many
	moved        = 8 // how many a call has read or written
	buffer       = 16
	bufferSize   = 1<<16 - buffer
)

// The module's functions, imports first.
const (
	fdRead = iota
	fdWrite
	start
)

// Codes of the WebAssembly binary format.
const (
	typeSection, importSection, functionSection = 1, 2, 3
	memorySection, exportSection, codeSection   = 5, 7, 10

	functionKind, memoryKind  = 0, 2
	functionType, i32, noType = 0x60, 0x7f, 0x40

	opUnreachable, opLoop, opIf, opEnd = 0x00, 0x03, 0x04, 0x0b
	opBr, opBrIf, opReturn, opCall     = 0x0c, 0x0d, 0x0f, 0x10
	opLoad, opStore, opConst           = 0x28, 0x36, 0x41
	opEqz, opAdd, opSub                = 0x45, 0x6a, 0x6b
)

func assemble() []byte {
	const transferType, startType = 0, 1
	wasi := sized([]byte("wasi_snapshot_preview1"))
	return slices.Concat(
		[]byte("\x00asm\x01\x00\x00\x00"),
		section(typeSection,
			[]byte{functionType, 4, i32, i32, i32, i32, 1, i32},
			[]byte{functionType, 0, 0}),
		section(importSection,
			slices.Concat(wasi, sized([]byte("fd_read")), []byte{functionKind, transferType}),
			slices.Concat(wasi, sized([]byte("fd_write")), []byte{functionKind, transferType})),
		section(functionSection, []byte{startType}),
		section(memorySection, []byte{1, 1, 1}), // at least and at most one page
		section(exportSection,
			append(sized([]byte("memory")), memoryKind, 0),
			append(sized([]byte("_start")), functionKind, start)),
		section(codeSection, sized(slices.Concat([]byte{0}, copyLoop(), []byte{opEnd}))), // no locals
	)
}

func copyLoop() []byte {
	const stdin, stdout = 0, 1
	return loop(
		store(vectorStart, constant(buffer)),
		store(vectorLength, constant(bufferSize)),
		transfer(fdRead, stdin),
		load(moved), []byte{opEqz, opIf, noType, opReturn, opEnd},
		store(vectorLength, load(moved)),
		loop( // a write may be short
			transfer(fdWrite, stdout),
			store(vectorStart, load(vectorStart), load(moved), []byte{opAdd}),
			store(vectorLength, load(vectorLength), load(moved), []byte{opSub}),
			load(vectorLength), []byte{opBrIf, 0},
		),
		[]byte{opBr, 0},
	)
}

// transfer reads or writes the vector, and traps on an error.
func transfer(function byte, fd uint64) []byte {
	return slices.Concat(constant(fd), constant(vectorStart), constant(1), constant(moved),
		[]byte{opCall, function, opIf, noType, opUnreachable, opEnd})
}

func loop(body ...[]byte) []byte {
	return slices.Concat([]byte{opLoop, noType}, slices.Concat(body...), []byte{opEnd})
}

func load(address uint64) []byte { return append(constant(address), opLoad, 2, 0) }

func store(address uint64, value ...[]byte) []byte {
	return slices.Concat(constant(address), slices.Concat(value...), []byte{opStore, 2, 0})
}

// constant pushes n, in signed LEB128.
func constant(n uint64) []byte {
	code := []byte{opConst}
	for ; n >= 0x40; n >>= 7 {
		code = append(code, byte(n)|0x80)
	}
	return append(code, byte(n))
}

func section(id byte, items ...[]byte) []byte {
	return append([]byte{id}, sized(append([]byte{byte(len(items))}, slices.Concat(items...)...))...)
}

func sized(content []byte) []byte {
	return append(binary.AppendUvarint(nil, uint64(len(content))), content...)
}
