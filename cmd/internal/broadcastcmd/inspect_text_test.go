package broadcastcmd

import (
	"strings"
	"testing"

	"github.com/oddci/oddci/carousel/inspect"
)

func TestServiceInformationIsPrintedAsText(t *testing.T) {
	var out strings.Builder
	printInspection(&out, inspect.Report{
		Network:  &inspect.Network{ID: 9, Name: "Net\x1b[2J", Delivery: &inspect.Delivery{System: "DVB-T", Frequency: 474e6, Bandwidth: 8e6}},
		Clock:    &inspect.Clock{Time: "2024-02-29T18:45:07Z", Offsets: []inspect.LocalOffset{{Country: "PRT", Region: 2, Offset: "-01:00"}}},
		Programs: []inspect.Program{{Number: 1, Next: &inspect.GuideEvent{Title: "Film\x1b[2J", Seconds: 5400}}},
	})
	for _, want := range []string{", DVB-T, 474 MHz, 8 MHz wide\n", "time 2024-02-29T18:45:07Z, -01:00 in PRT region 2\n", "next  -      1h30m0s   Film"} {
		if !strings.Contains(out.String(), want) || strings.Contains(out.String(), "\x1b") {
			t.Errorf("want %q and no escape codes in\n%q", want, out.String())
		}
	}
}
