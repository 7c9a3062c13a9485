package images

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
)

const (
	moduleHeader  = "\x00asm\x01\x00\x00\x00"
	importSection = 2
	exportSection = 7
	functionKind  = 0
	wasiHint      = "build it for WASI preview 1 (GOOS=wasip1 for Go, --target=wasm32-wasip1 for clang and Rust)"
)

var errCutModule = errors.New("the WebAssembly module is cut short or damaged; build it again")

// checkModule holds a module to being a WASI command, by its imports and exports.
func checkModule(code []byte) error {
	sections, ok := bytes.CutPrefix(code, []byte(moduleHeader))
	if len(code) < len(moduleHeader) {
		return errCutModule
	} else if !ok {
		return errors.New("it is a WebAssembly component or of an unknown version; " + wasiHint)
	}
	module, hasStart := cursor{rest: sections}, false
	for len(module.rest) > 0 {
		id, section := module.number(), cursor{rest: module.sized()}
		switch id {
		case importSection:
			if err := checkImports(&section); err != nil {
				return err
			}
		case exportSection:
			hasStart = exportsStart(&section)
		}
		if module.broken || section.broken {
			return errCutModule
		}
	}
	if !hasStart {
		return errors.New("it is not a WASI command, as it exports no _start; give it a main function and " + wasiHint)
	}
	return nil
}

func checkImports(section *cursor) error {
	for range section.number() {
		from, name, kind, _ := section.sized(), section.sized(), section.number(), section.number()
		if section.broken {
			return errCutModule
		}
		if string(from) != "wasi_snapshot_preview1" || kind != functionKind {
			return fmt.Errorf("it is not a WASI module, as it imports %.60q from %.60q; %s", name, from, wasiHint)
		}
	}
	return nil
}

func exportsStart(section *cursor) bool {
	for left := section.number(); left > 0 && !section.broken; left-- {
		if name, kind, _ := section.sized(), section.number(), section.number(); string(name) == "_start" {
			return kind == functionKind
		}
	}
	return false
}

// cursor reads the binary format. Past the end it is broken, and yields zeros.
type cursor struct {
	rest   []byte
	broken bool
}

func (c *cursor) number() uint64 {
	value, n := binary.Uvarint(c.rest)
	if n <= 0 {
		*c = cursor{broken: true}
		return 0
	}
	c.rest = c.rest[n:]
	return value
}

func (c *cursor) sized() []byte {
	size := c.number()
	if size > uint64(len(c.rest)) {
		*c = cursor{broken: true}
		return nil
	}
	content := c.rest[:size]
	c.rest = c.rest[size:]
	return content
}
