package carousel_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/testenv"
)

func randomFile(random *rand.Rand) carousel.File {
	file := carousel.File{Path: fmt.Sprint("f", random.IntN(60)), Alone: random.IntN(8) == 0}
	file.Dense = file.Alone && len(file.Path) == 2
	for range random.IntN(4) {
		file.Path = fmt.Sprint("d", random.IntN(3), "/", file.Path)
	}
	// Sizes around the edges of a block and of a shared module.
	size := []int{0, 40, 4022, 8088, 30_000, 65_492}[random.IntN(6)] + random.IntN(3) - 1
	if file.Data = noise(random.Uint64(), max(size, 0)); random.IntN(3) == 0 {
		file.Data = bytes.Repeat([]byte{byte(random.Uint32())}, len(file.Data))
	}
	return file
}

func mutate(random *rand.Rand, files []carousel.File, changes int) []carousel.File {
	files = slices.Clone(files)
	for range changes {
		file := randomFile(random)
		if len(files) > 0 && random.IntN(2) == 0 {
			at := random.IntN(len(files))
			old := files[at]
			files = slices.Delete(files, at, at+1)
			switch random.IntN(3) {
			case 0: // removed
				continue
			case 1: // renamed
				file.Data = old.Data
			default:
				file.Path = old.Path
			}
		}
		files = append(slices.DeleteFunc(files, func(f carousel.File) bool { return f.Path == file.Path }), file)
	}
	return files
}

func TestRandomTreesSurviveUpdatesAndLoss(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		config := carousel.Config{Bitrate: 5e6, NoCompression: seed%3 == 0, Parity: float64(seed%4) / 3, Profile: carousel.Profile(seed % 4)}
		files := mutate(random, nil, random.IntN(60))
		s := newStation(t, config, files...)
		s.loss = float64(seed%5) / 400
		s.play(time.Duration(random.IntN(1000)) * time.Millisecond)
		history := []map[string]string{digests(contents(files))}
		var v *viewer
		v = newViewer(carousel.ReceiverConfig{OnComplete: func() {
			got := fmt.Sprint(digests(v.files))
			if !slices.ContainsFunc(history, func(state map[string]string) bool { return fmt.Sprint(state) == got }) {
				t.Fatalf("seed %d: completed a state that was never on air", seed)
			}
		}})
		for round := range 6 {
			s.play(time.Duration(random.IntN(1000))*time.Millisecond, v)
			files = mutate(random, files, 1+random.IntN(4))
			history = append(history, digests(contents(files)))
			if testenv.Must(s.Update(files)); round%2 == 1 {
				for range 100 {
					if s.play(time.Second, v); v.Listing().Complete && fmt.Sprint(digests(v.files)) == fmt.Sprint(history[round+1]) {
						break
					}
				}
				v.expect(t, files...)
			}
		}
	}
}
