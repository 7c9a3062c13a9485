// Command raytrace renders the scanlines of scene.txt whose numbers are on stdin.
// For each it prints the number, the picture's height and the pixels in hex.
package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/oddci/oddci/examples/raytrace/internal/scene"
	"github.com/oddci/oddci/internal/textfile"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "raytrace:", err)
		os.Exit(1)
	}
}

func run() error {
	text, err := textfile.ReadFile("scene.txt")
	if err != nil {
		return fmt.Errorf("%w; pass its directory with --data", err)
	}
	view, err := scene.Parse(string(text))
	if err != nil {
		return fmt.Errorf("scene.txt: %w", err)
	}
	rows, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(os.Stdout)
	for word := range strings.FieldsSeq(string(rows)) {
		y, err := strconv.Atoi(word)
		if err != nil || y < 0 || y >= view.Height {
			return fmt.Errorf("%.40q is not a scanline; the scene's range is 0..%d", word, view.Height-1)
		}
		fmt.Fprintf(out, "%d %d %x\n", y, view.Height, view.Scanline(y))
	}
	return out.Flush()
}
