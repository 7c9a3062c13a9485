package carousel_test

import (
	"errors"
	"runtime"
	"testing"
	"time"
	"weak"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/testenv"
)

func TestASourceIsLoadedOnceAndKeptOnlyCompressed(t *testing.T) {
	const size = 5 << 20
	content := func() []byte {
		data := noise(1, size)
		for i := range data {
			data[i] &= 0x0F
		}
		return data
	}
	var loads []weak.Pointer[byte]
	file := carousel.File{Path: "image", Source: &carousel.Source{Size: size, Load: func() ([]byte, error) {
		data := content()
		loads = append(loads, weak.Make(&data[0]))
		return data, nil
	}}}
	s := newStation(t, carousel.Config{Bitrate: 50_000_000}, file, control(1))
	// The new control file has the same size, so its directory does not change.
	equal(t, 1, testenv.Must(s.Update([]carousel.File{file, control(8)})).Changed)
	runtime.GC()
	if len(loads) != 1 || loads[0].Value() != nil {
		t.Errorf("it was loaded %d times, or is still in memory", len(loads))
	}

	refusal := errors.New("no disk")
	for want, source := range map[error]carousel.Source{
		refusal: {Size: 1, Load: func() ([]byte, error) { return nil, refusal }},
		nil:     {Size: 1, Load: func() ([]byte, error) { return []byte("longer"), nil }},
	} {
		if _, err := s.Update([]carousel.File{{Path: "other", Source: &source}}); err == nil || want != nil && !errors.Is(err, want) {
			t.Errorf("a bad source gives %v", err)
		}
	}
	v := newViewer(carousel.ReceiverConfig{})
	s.playUntil(v.completes(), time.Minute, v)
	v.expect(t, carousel.File{Path: "image", Data: content()}, control(8))
}
