// Command guest does what its first argument names, as a WASI module or natively.
package main

import (
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

var acts = map[string]func(args []string) error{
	"copy":  func([]string) error { _, err := io.Copy(os.Stdout, os.Stdin); return err },
	"echo":  func(args []string) error { _, err := fmt.Printf("%q", args); return err },
	"env":   func([]string) error { _, err := fmt.Print(os.Environ()); return err },
	"exit":  func(args []string) error { fmt.Fprint(os.Stderr, "leaving"); os.Exit(number(args[0])); return nil },
	"sleep": func(args []string) error { time.Sleep(time.Duration(number(args[0])) * time.Millisecond); return nil },
	"world": func([]string) error { _, err := fmt.Print(time.Now().UnixNano(), " ", rand.Text()); return err },
	"read": func(args []string) error {
		content, err := os.ReadFile(os.ExpandEnv(args[0]))
		os.Stdout.Write(content)
		return err
	},
	"write": func(args []string) error {
		return os.WriteFile(os.ExpandEnv(args[0]), []byte(strings.Repeat("x", number(args[1]))), 0o600)
	},
	"remove":  func(args []string) error { return os.Remove(os.ExpandEnv(args[0])) },
	"mkdir":   func(args []string) error { return os.MkdirAll(os.ExpandEnv(args[0]), 0o700) },
	"rename":  func(args []string) error { return os.Rename(os.ExpandEnv(args[0]), os.ExpandEnv(args[1])) },
	"symlink": func(args []string) error { return os.Symlink(args[0], os.ExpandEnv(args[1])) },
	"link":    func(args []string) error { return os.Link(args[0], os.ExpandEnv(args[1])) },
	"chmod":   func(args []string) error { return os.Chmod(args[0], 0o777) },
	"cut":     func(args []string) error { return os.Truncate(args[0], 0) },
	"list": func(args []string) error {
		return fs.WalkDir(os.DirFS(os.ExpandEnv(args[0])), ".", func(path string, _ fs.DirEntry, err error) error {
			fmt.Print(path, " ")
			return err
		})
	},
	"begin": func(args []string) error { // it leaves the file open
		file, err := os.Create(os.ExpandEnv(args[0]))
		held = append(held, file)
		file.WriteString("half")
		return err
	},
	"spin":   spin,
	"count":  count,
	"flood":  func([]string) error { return flood(os.Stdout, 1<<50) },
	"shout":  func([]string) error { fmt.Fprint(os.Stderr, "first"); return flood(os.Stderr, 1<<20) },
	"eat":    eat,
	"litter": litter,
}

// main runs acts that are joined by "+", until one fails.
func main() {
	for step := range strings.SplitSeq(strings.Join(os.Args[1:], "\x00"), "\x00+\x00") {
		words := strings.Split(step, "\x00")
		if err := acts[words[0]](words[1:]); err != nil {
			fmt.Fprint(os.Stderr, "refused: ", err)
			os.Exit(3)
		}
	}
}

func number(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		panic(err)
	}
	return n
}

// spin first writes enough that the pool passes it on.
func spin([]string) error {
	fmt.Fprint(os.Stderr, "spinning")
	flood(os.Stdout, 128<<10)
	for {
	}
}

func count(args []string) error {
	state := uint64(1)
	for range number(args[0]) {
		state = state*6364136223846793005 + state>>33
	}
	_, err := fmt.Print(state)
	return err
}

func flood(to io.Writer, size int64) error {
	block := []byte(strings.Repeat(".", 4092) + "last")
	for ; size > 0; size -= int64(len(block)) {
		if _, err := to.Write(block); err != nil {
			return err
		}
	}
	return nil
}

var eaten [][]byte

func eat(args []string) error {
	for range number(args[0]) {
		mebibyte := make([]byte, 1<<20)
		for i := 0; i < len(mebibyte); i += 4096 {
			mebibyte[i] = 1
		}
		eaten = append(eaten, mebibyte)
	}
	return nil
}

var held []*os.File

// litter writes files of 256 KiB, and keeps them, hides them or frees them.
func litter(args []string) error {
	for i := range number(args[1]) {
		file, err := os.Create(filepath.Join(os.TempDir(), fmt.Sprint(os.Getpid(), "-", i)))
		if err != nil {
			return err
		}
		if args[0] != "keep" {
			os.Remove(file.Name())
		}
		if err := flood(file, 256<<10); err != nil {
			return err
		}
		if args[0] == "hide" {
			held = append(held, file)
		} else {
			file.Close()
		}
	}
	return nil
}
