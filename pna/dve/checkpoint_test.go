package dve

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oddci/oddci/box"
)

func TestTheRateOfCheckpoints(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, saved := time.Now(), []string{}
		saver := newCheckpointSaver(box.Checkpoint{Save: func(content []byte) {
			saved = append(saved, fmt.Sprint(content[0], " at ", time.Since(start)))
		}})
		time.Sleep(time.Second / 2)
		for second := range byte(55) {
			size := map[bool]int{false: 1, true: 30 * checkpointRate}[second == 19]
			saver.receive(checkpointFrame, bytes.Repeat([]byte{second}, size))
			saver.receive(checkpointEndFrame, nil)
			time.Sleep(time.Second)
		}
		saver.end(true)
		if want := []string{"9 at 10s", "19 at 20s", "49 at 50s", "54 at 55.5s"}; !slices.Equal(saved, want) {
			t.Errorf("saved %q, want %q", saved, want)
		}
	})
}
