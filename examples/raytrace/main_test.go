package main

import (
	"bytes"
	"fmt"
	"image/png"
	"strings"
	"testing"

	"github.com/oddci/oddci/examples/internal/exampletest"
	"github.com/oddci/oddci/examples/raytrace/internal/scene"
)

func TestMain(m *testing.M) { exampletest.Main(m) }

func parse(t *testing.T, text string) *scene.Scene {
	t.Helper()
	view, err := scene.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return view
}

func TestTasksEqualASingleProcess(t *testing.T) {
	view := parse(t, exampletest.Read(t, "data/scene.txt"))
	raytrace, join := exampletest.Load(t, ".", "data"), exampletest.Load(t, "png", "")
	var rows, scanlines string
	for y := range view.Height {
		if rows += fmt.Sprintln(y); y%50 == 0 || y == view.Height-1 {
			rows, scanlines = "", scanlines+raytrace.Filter(rows)
		}
	}
	picture, err := png.Decode(strings.NewReader(join.Filter(scanlines)))
	if err != nil {
		t.Fatal(err)
	}
	for y := range view.Height {
		var got []byte
		for x := range picture.Bounds().Dx() {
			r, g, b, _ := picture.At(x, y).RGBA()
			got = append(got, byte(r), byte(g), byte(b))
		}
		if !bytes.Equal(got, view.Scanline(y)) {
			t.Fatalf("scanline %d differs", y)
		}
	}
	raytrace.WantFailure("360\n", "0..359")
	join.WantFailure(raytrace.Filter("0 1"), "scanline 2 is missing")
	join.WantFailure(raytrace.Filter("0 2"), "scanline 1 is missing")
}

// The middle pixel of each scene can be worked out on paper.
func TestLight(t *testing.T) {
	const ball = "size 1001 1\r\nSphere 0 0 5 1 1 0.25 0 0 # orange\r\n"
	for text, want := range map[string][]byte{
		ball + "sun 0 0 -1":                          {255, 127, 0}, // fully lit, a hair under half green
		ball + "sun 0 0 -1\nsphere 0 0 -5 1 1 1 1 0": {102, 51, 0},  // in shadow: the root of 0.16
		"size 1001 1\nsun 0 0 1\nsphere 0 0 5 1 0 0 0 1\nsphere 0 0 -5 1 0 1 0 0": {0, 102, 0}, // a mirror shows what it shades
	} {
		if got := parse(t, text).Scanline(0)[1500:1503]; !bytes.Equal(got, want) {
			t.Errorf("%q gives %v, want %v", text, got, want)
		}
	}
}

func TestBadScenes(t *testing.T) {
	for text, want := range map[string]string{
		"":                      "no line like",
		"size 2 2\ncube 1":      "line 2",
		"size 1e9 1":            "16384",
		"size 2 2\nsun 1,5 1 1": `"1,5" is not a number`,
		"size 2 2\nsun 0 0 0":   "direction",
	} {
		if _, err := scene.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", text, err, want)
		}
	}
}
