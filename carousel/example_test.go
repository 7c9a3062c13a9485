package carousel_test

import (
	"fmt"
	"io"
	"log"
	"time"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/tsmux"
)

// An HbbTV application goes into a transport stream and comes out again.
func Example() {
	sender, err := carousel.NewSender(
		carousel.Config{Profile: carousel.HbbTV, Applications: []carousel.Application{{Name: "News"}}},
		[]carousel.File{{Path: "index.html", Data: []byte("<h1>News</h1>")}}, // or carousel.LoadDir
	)
	if err != nil {
		log.Fatal(err)
	}
	service, err := carousel.NewService(sender, carousel.ServiceConfig{ServiceName: "News"})
	if err != nil {
		log.Fatal(err)
	}

	receiver := carousel.NewReceiver(carousel.ReceiverConfig{
		OnFile: func(path string, data []byte) { fmt.Printf("%s: %s\n", path, data) },
	})
	packets := tsmux.NewReader(io.LimitReader(service, 100*tsmux.PacketSize))
	for p, err := packets.Next(); err == nil; p, err = packets.Next() {
		receiver.Feed(p)
	}
	// Output: index.html: <h1>News</h1>
}

// A small file changes on air, while the receiver ignores a large one.
func ExampleSender_Update() {
	video := carousel.File{Path: "video.mp4", Data: make([]byte, 1<<20)}
	score := func(text string) []carousel.File {
		return []carousel.File{video, {Path: "score", Data: []byte(text), Interval: time.Second}}
	}
	sender, _ := carousel.NewSender(carousel.Config{}, score("0:0"))
	service, _ := carousel.NewService(sender, carousel.ServiceConfig{})
	receiver := carousel.NewReceiver(carousel.ReceiverConfig{
		Want:   func(path string) bool { return path == "score" },
		OnFile: func(_ string, data []byte) { fmt.Println("score", string(data)) },
	})
	playUntil := func(end time.Duration) {
		for p := new(tsmux.Packet); service.Now() < end; receiver.Feed(p) {
			service.Next(p)
		}
	}

	playUntil(time.Second)
	report, _ := sender.Update(score("1:0"))
	fmt.Println(report.Changed, "of", report.Modules, "modules changed")
	playUntil(2 * time.Second)
	// Output:
	// score 0:0
	// 1 of 3 modules changed
	// score 1:0
}

func ExampleSender_SetShares() {
	sender, _ := carousel.NewSender(carousel.Config{Bitrate: 2_000_000, NoCompression: true}, []carousel.File{
		{Path: "later", Data: make([]byte, 1<<20), Alone: true},
		{Path: "urgent", Data: make([]byte, 1<<20), Alone: true},
	})
	_ = sender.SetShares(map[string]float64{"urgent": 0.9})
	for _, file := range sender.Schedule().Files {
		fmt.Println(file.Path, file.WorstWait.Round(time.Second))
	}
	// Output:
	// later 43s
	// urgent 5s
}

func ExampleSender_Fire() {
	sender, _ := carousel.NewSender(carousel.Config{Events: true}, []carousel.File{
		{Path: "events", Events: []carousel.EventName{{Name: "goal", ID: 1}}},
	})
	service, _ := carousel.NewService(sender, carousel.ServiceConfig{})
	_ = sender.Fire(2*time.Second, 1, []byte("home"))

	receiver := carousel.NewReceiver(carousel.ReceiverConfig{OnEvent: func(e carousel.Event) {
		fmt.Println(service.Now().Round(time.Second), e.Name, string(e.Data))
	}})
	for p := new(tsmux.Packet); sender.PendingEvents() > 0; receiver.Feed(p) {
		service.Next(p)
	}
	// Output: 2s goal home
}
