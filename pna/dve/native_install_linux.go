package dve

import (
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/layered"
)

// maxTempFiles bounds what an image holds directly in /tmp, since each takes a mount.
const maxTempFiles = 64

// installNative fills an entry with a program's root directory. A plain executable is
// an image with one file.
func (p *Pool) installNative(ctx context.Context, e *entry, program box.Program) (err error) {
	if layered.IsManifest(program.Code.Bytes) {
		err = p.store.mergeLayers(ctx, e, program.Code.Bytes, program.Pieces)
	} else {
		e.manifest = layered.Manifest{Program: "/" + codeName, Args: []string{codeName}}
		err = writeFile(filepath.Join(e.dir, codeName), program.Code.Bytes, 0o755)
	}
	if err != nil {
		return err
	}
	if err := makeMountPoints(e.dir); err != nil {
		return err
	}
	if err := checkProgram(e.dir, e.manifest); err != nil {
		return err
	}
	if unix.Access(inImage(e.dir, e.manifest.Program), unix.X_OK) != nil {
		return fmt.Errorf("cannot run programs from %s; choose a directory that is not mounted noexec", e.dir)
	}
	if confined, _ := p.options.confinement(); !confined.OwnRoot {
		e.manifest, err = withoutRoot(e.dir, e.manifest)
	}
	return err
}

func writeFile(path string, content []byte, mode fs.FileMode) error {
	if err := os.WriteFile(path, content, mode); err != nil {
		return err
	}
	return os.Chmod(path, mode)
}

func makeMountPoints(image string) error {
	for _, name := range []string{"dev", "proc", "tmp", taskDirName} {
		dir := filepath.Join(image, name)
		if err := makeDir(dir, dirMode); errors.Is(err, fs.ErrExist) && !isDir(dir) {
			return unfitError("/" + name + " in the image has to be a directory")
		} else if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	names := namesIn(image + "/tmp")
	for _, name := range names {
		if _, err := os.Stat(image + "/tmp/" + name); err != nil {
			return unfitError(fmt.Sprintf("/tmp/%s in the image is a link to nothing", name))
		}
	}
	if len(names) > maxTempFiles {
		return unfitError(fmt.Sprintf("the image has over %d files directly in /tmp; move them into a directory", maxTempFiles))
	}
	return nil
}

// checkProgram names the file that keeps a program from starting, which execve would not.
func checkProgram(image string, m layered.Manifest) error {
	if len(m.Args) == 0 {
		return unfitError("the image names no program")
	}
	role, name := "program", m.Program
	for range 4 { // a script's interpreter may have a loader
		info, err := os.Stat(inImage(image, name))
		switch {
		case err != nil && role == "loader" && len(m.Layers) == 0:
			return unfitError(fmt.Sprintf("the program needs the loader %.200s; it has to be packed with its libraries, or linked statically", name))
		case err != nil:
			return unfitError(fmt.Sprintf("the image lacks the %s %.200s: no such file or directory", role, name))
		case !info.Mode().IsRegular() || info.Mode()&0o100 == 0:
			return unfitError(fmt.Sprintf("the %s %.200s in the image is not executable", role, name))
		}
		role, name = interpreterOf(inImage(image, name))
		if name == "" {
			break
		}
	}
	return nil
}

// interpreterOf returns the file that the kernel opens to start an executable, if there is one.
func interpreterOf(path string) (role, name string) {
	file, err := os.Open(path)
	if err != nil {
		return "", ""
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 256))
	line, _, _ := strings.Cut(string(head), "\n")
	if command, isScript := strings.CutPrefix(line, "#!"); isScript {
		name, _, _ = strings.Cut(strings.Trim(strings.ReplaceAll(command, "\t", " "), " "), " ")
		return "interpreter", name
	}
	executable, err := elf.NewFile(file)
	if err != nil {
		return "", ""
	}
	for _, segment := range executable.Progs {
		if segment.Type == elf.PT_INTERP {
			loader, _ := io.ReadAll(io.LimitReader(segment.Open(), maxPathSize))
			return "loader", strings.TrimRight(string(loader), "\x00")
		}
	}
	return "", ""
}

// withoutRoot returns a manifest that starts the same program where the image is only a
// directory of the box. The absolute paths of the image's files get that directory in
// front: whole arguments, and values of variables or their parts between colons.
func withoutRoot(image string, m layered.Manifest) (layered.Manifest, error) {
	if m.NeedsRoot {
		return m, errors.New("the program starts others, and this machine cannot give it a root directory of its own: that takes root or user namespaces")
	}
	moved := layered.Manifest{Program: inImage(image, m.Program), Args: relocate(image, m.Args)}
	for _, variable := range m.Env {
		name, value, _ := strings.Cut(variable, "=")
		moved.Env = append(moved.Env, name+"="+strings.Join(relocate(image, strings.Split(value, ":")), ":"))
	}
	if m.Loader == "" {
		return moved, nil
	}
	loader, err := os.ReadFile(inImage(image, m.Loader))
	if err != nil {
		return m, unfitError(fmt.Sprintf("the image lacks the loader %.200s: no such file or directory", m.Loader))
	}
	options := []string{m.Loader, "--library-path", strings.Join(relocate(image, m.Libraries), ":")}
	if bytes.Contains(loader, []byte("--argv0")) { // glibc has it since 2.33
		options = append(options, "--argv0", moved.Args[0])
	}
	moved.Args = slices.Concat(options, []string{moved.Program}, moved.Args[1:])
	moved.Program = inImage(image, m.Loader)
	return moved, nil
}

func relocate(image string, words []string) []string {
	words = slices.Clone(words)
	for i, word := range words {
		if _, err := os.Lstat(inImage(image, word)); err == nil && filepath.IsAbs(word) {
			words[i] = inImage(image, word)
		}
	}
	return words
}
