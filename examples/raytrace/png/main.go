// Command png joins the scanlines that raytrace prints into a PNG.
package main

import (
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"os"
	"strings"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "png:", err)
		os.Exit(1)
	}
}

func run() error {
	text, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	var rows [][]byte
	var height int
	for line := range strings.Lines(string(text)) {
		var y int
		var pixels []byte
		if _, err := fmt.Sscanf(line, "%d %d %x", &y, &height, &pixels); err != nil {
			return fmt.Errorf("%.40q is not a scanline: %w", line, err)
		}
		if y != len(rows) {
			return fmt.Errorf("scanline %d is missing; the scene's range is 0..%d", len(rows), height-1)
		}
		rows = append(rows, pixels)
	}
	if len(rows) == 0 {
		return errors.New("there are no scanlines")
	} else if len(rows) != height {
		return fmt.Errorf("scanline %d is missing; the scene's range is 0..%d", len(rows), height-1)
	}

	picture := image.NewRGBA(image.Rect(0, 0, len(rows[0])/3, height))
	for y, row := range rows {
		for x := range len(row) / 3 {
			picture.SetRGBA(x, y, color.RGBA{R: row[3*x], G: row[3*x+1], B: row[3*x+2], A: 255})
		}
	}
	return png.Encode(os.Stdout, picture)
}
