package carousel_test

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/testenv"
)

func twoFiles(second string) []carousel.File {
	return []carousel.File{{Path: "a", Data: noise(1, 90_000)}, {Path: "dir/b", Data: []byte(second)}}
}

func TestAnUpdateThatIsNeverAiredChangesNothing(t *testing.T) {
	var streams, states [2][]byte
	for i := range streams {
		sender := testenv.Must(carousel.NewSender(carousel.Config{Parity: 0.3}, twoFiles("first")))
		service := testenv.Must(carousel.NewService(sender, carousel.ServiceConfig{}))
		read := func() { streams[i] = append(streams[i], testenv.Must(io.ReadAll(io.LimitReader(service, 60_000)))...) }
		read()
		if i == 1 {
			testenv.Must(sender.Prepare(twoFiles("dropped")[1:]))
		}
		read()
		testenv.Must(sender.Update(twoFiles("second")))
		read()
		states[i] = sender.State()
	}
	if !bytes.Equal(streams[0], streams[1]) || !bytes.Equal(states[0], states[1]) {
		t.Error("the stream or the versions differ after an update that was only prepared")
	}
}

func TestAPreparedUpdateKeepsTheVersionsTakenMeanwhile(t *testing.T) {
	change := func(sender *carousel.Sender) {
		testenv.Check(t, sender.Fire(0, 1, nil))
		testenv.Check(t, sender.SetApplications(carousel.Application{Entry: "a"}))
	}
	direct := testenv.Must(carousel.NewSender(carousel.Config{Events: true}, twoFiles("first")))
	change(direct)
	testenv.Must(direct.Update(twoFiles("second")))

	sender := testenv.Must(carousel.NewSender(carousel.Config{Events: true}, twoFiles("first")))
	update := testenv.Must(sender.Prepare(twoFiles("second")))
	change(sender)
	promised := update.State()
	if bytes.Equal(promised, sender.State()) {
		t.Error("the sender has the new versions before the update is on air")
	}
	testenv.Must(update.Air())
	if !bytes.Equal(promised, sender.State()) || !bytes.Equal(promised, direct.State()) {
		t.Error("the versions on air are not those that the update promised")
	}
}

func TestAStaleUpdateIsRefused(t *testing.T) {
	sender := testenv.Must(carousel.NewSender(carousel.Config{}, twoFiles("first")))
	stale := testenv.Must(sender.Prepare(twoFiles("second")))
	testenv.Must(sender.Update(twoFiles("third")))
	if _, err := stale.Air(); !errors.Is(err, carousel.ErrStaleUpdate) {
		t.Errorf("airing a second content under one version gave %v", err)
	}
}

func TestAnEventDoesNotWaitForAnUpdate(t *testing.T) {
	sender := testenv.Must(carousel.NewSender(carousel.Config{Events: true}, nil))
	source := &carousel.Source{Load: func() ([]byte, error) { return nil, sender.Fire(0, 1, nil) }}
	testenv.Must(sender.Update([]carousel.File{{Path: "slow", Source: source}}))
	equal(t, 1, sender.PendingEvents())
}
