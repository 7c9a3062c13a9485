package pna

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/oddci/oddci/internal/wire"
)

func TestAFaultyBoxChecksAndTellsUntilItIsWell(t *testing.T) {
	const connects, mended = 2, 70 // seconds
	var h health
	var steps []string
	start, full := time.Now(), errors.New("full")
	h.checked(start, work{}, full)
	for second := range 300 {
		now, fault := start.Add(time.Duration(second)*time.Second), full
		if second >= mended {
			fault = nil
		}
		if h.checkDue(now) {
			steps = append(steps, fmt.Sprint(second, " check"))
			h.checked(now, work{}, fault)
		}
		h.tell(now, time.Second, func(notice wire.Health) error {
			if second < connects {
				return errors.New("offline")
			}
			steps = append(steps, fmt.Sprintf("%d tell %q", second, notice.Fault))
			return nil
		})
	}
	want := []string{
		"1 check", `2 tell "full"`, "3 check", "7 check", "15 check", "31 check", `32 tell "full"`,
		"61 check", `62 tell "full"`, "91 check", `91 tell ""`,
	}
	if !slices.Equal(steps, want) || !h.settled() {
		t.Errorf("got %q, want %q", steps, want)
	}
}
