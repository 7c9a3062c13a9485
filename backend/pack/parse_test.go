package pack

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/oddci/oddci/internal/testenv"
)

var importCases = map[string]string{
	"import a, b.c as d":                          "a b.c",
	"\uFEFFimport a\r\nimport b\r\n":              "a b",
	"from a.b import (\n  c, # import x\n  d)":    "a.b(c,d)",
	"from .. import a; import b":                  "..(a) b",
	"try: import a\nexcept ImportError: pass":     "a",
	"import a, \\\n  b":                           "a b",
	"'''\nimport x\n'''\ns = 'import y'\n":        "",
	"m = importlib.import_module('a.b')":          "a.b",
	"def f():\n  import a\nimport b":              "later:a b",
	"if __name__ == '__main__':\n\timport a\n":    "later:a",
	"important = 1\nreimport (x)\nimport données": "données",
}

func TestImportsAreFound(t *testing.T) {
	for source, want := range importCases {
		var got []string
		for _, s := range parseImports([]byte(source)) {
			text := strings.Repeat(".", s.level) + strings.Join(s.module, ".")
			if len(s.names) > 0 {
				text += "(" + strings.Join(s.names, ",") + ")"
			}
			if s.deferred {
				text = "later:" + text
			}
			got = append(got, text)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %q, want %q", source, got, want)
		}
	}
}

func FuzzImports(f *testing.F) {
	for source := range importCases {
		f.Add([]byte(source))
	}
	f.Fuzz(func(t *testing.T, source []byte) {
		for _, s := range parseImports(source) {
			if s.level == 0 && len(s.module) == 0 {
				t.Error("an absolute import has no module")
			}
		}
	})
}

var firstLines = map[string]string{
	"#!/bin/sh\n":                          `/bin/sh [] []`,
	"#! /usr/bin/awk -v a=1 -f \r\n":       `/usr/bin/awk ["-v a=1 -f"] []`,
	"\uFEFF#!/usr/bin/env python3\n":       `python3 [] []`,
	"#!/usr/bin/env -S A=1 python3 -u -O":  `python3 ["-u" "-O"] ["A=1"]`,
	"#!/usr/bin/env\n":                     "refused",
	"#!/usr/bin/env -i sh\n":               "refused",
	"#!/usr/bin/env -S sh -c 'echo $HOME'": "refused",
	"#!sh\n":                               "refused",
}

func TestFirstLinesAreRead(t *testing.T) {
	for line, want := range firstLines {
		in, err := parseShebang([]byte(line))
		got := fmt.Sprintf("%s %q %q", in.name, in.args, in.env)
		if err != nil {
			got = "refused"
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", line, got, want)
		}
	}
}

func FuzzScript(f *testing.F) {
	for line := range firstLines {
		f.Add([]byte(line + "\nf() { exec a | b; }; f"))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if in, err := parseShebang(text); err == nil && in.name == "" {
			t.Error("the interpreter has no name")
		}
		shellCommands(text)
	})
}

// staticProgram is the headers of a 32-bit executable.
func staticProgram(machine elf.Machine) []byte {
	header := elf.Header32{Type: uint16(elf.ET_EXEC), Machine: uint16(machine), Version: 1, Entry: 0x1054, Phoff: 52, Ehsize: 52, Phentsize: 32, Phnum: 1}
	copy(header.Ident[:], elfMagic+"\x01\x01\x01")
	code := testenv.Must(binary.Append(nil, binary.LittleEndian, header))
	return testenv.Must(binary.Append(code, binary.LittleEndian, elf.Prog32{Type: uint32(elf.PT_LOAD), Vaddr: 0x1000, Filesz: 84, Memsz: 84}))
}

func FuzzObject(f *testing.F) {
	f.Add(staticProgram(elf.EM_ARM))
	f.Fuzz(func(t *testing.T, code []byte) {
		o, err := parseObject(bytes.NewReader(code), int64(len(code)))
		if err == nil && (o.size > int64(len(code)) || o.size < int64(len(o.header))) {
			t.Errorf("%d bytes are cut to %d", len(code), o.size)
		}
	})
}

func FuzzTarRoot(f *testing.F) {
	var seed bytes.Buffer
	archive := tar.NewWriter(&seed)
	testenv.Check(f, archive.WriteHeader(&tar.Header{Name: "bin/sh", Typeflag: tar.TypeSymlink, Linkname: "../bin/sh"}))
	testenv.Check(f, archive.Close())
	f.Add(seed.Bytes())
	f.Fuzz(func(t *testing.T, content []byte) {
		files, err := indexTar(bytes.NewReader(content), int64(len(content)))
		if err != nil {
			return
		}
		if start, _ := (&system{storage: files}).at("/bin/sh").read(maxFirstLine); len(start) > len(content) {
			t.Error("a file is larger than its archive")
		}
	})
}

func TestAdviceNamesWhatIsMissing(t *testing.T) {
	for stderr, want := range map[string]string{
		"/program/count.sh: 2: sort: not found\n":                                             "program sort: add it with --with sort.",
		"/program/a.sh: line 3: gawk: command not found\n":                                    "program gawk: add it with --with gawk.",
		"/usr/bin/env: ‘perl’: No such file or directory\n":                                   "program perl: add it with --with perl.",
		"ModuleNotFoundError: No module named 'scipy.stats'\n":                                "Python package scipy: add it with --with scipy.",
		"OSError: libz.so.1: cannot open shared object file: No such file or directory\n":     "library libz.so.1: add it with --with libz.so.1.",
		"FileNotFoundError: [Errno 2] No such file or directory: '/program/my table.csv'\n":   "add it with --with 'my table.csv'.",
		"in _execute_child\nFileNotFoundError: [Errno 2] No such file or directory: 'gzip'\n": "program gzip: add it with --with gzip.",
		"cat: /usr/share/dict/words: No such file or directory\n":                             "--with /usr/share/dict/words.",
		"cat: table.csv: No such file or directory\n":                                         "put it in the directory of --data, or add it with --with table.csv",
		"sh: 1: a\x1b[2Jb: not found\n":                                                       "",
		"division by zero\n":                                                                  "",
	} {
		if got := Advice(stderr); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%q: got %q, want %q", stderr, got, want)
		}
	}
}
