package station

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/nats-io/nats.go"

	"github.com/oddci/oddci/provider/diskspace"
)

// Results and images are stored in pieces that count on NATS's default.
const neededPayload = 1 << 20

func checkPayload(conn *nats.Conn) error {
	if conn.MaxPayload() < neededPayload {
		return fmt.Errorf("the NATS server takes messages of %s, and a station needs 1 MiB: raise its max_payload", humanize.IBytes(uint64(conn.MaxPayload())))
	}
	return nil
}

// inspectServers asks the outside servers again and again how full they are. It warns
// once of each on which the station works, but without all its guarantees.
func (s *Station) inspectServers(system *nats.Conn) error {
	known := map[string]serverReport{}
	answers, err := system.Subscribe(system.NewInbox(), func(message *nats.Msg) {
		report := serverReport{heard: time.Now()}
		if json.Unmarshal(message.Data, &report) != nil {
			return
		}
		if _, warned := known[report.Server.Name]; !warned {
			for _, warning := range report.warnings() {
				s.config.Log.Warn().Str("server", report.Server.Name).Msg(warning)
			}
		}
		known[report.Server.Name] = report
		s.Disk.Report(leastRoom(known))
	})
	if err != nil {
		return err
	}
	s.background(func(ctx context.Context) error {
		for ticks := time.Tick(healthEvery); ; {
			_ = system.PublishRequest("$SYS.REQ.SERVER.PING.JSZ", answers.Subject, nil) // the next tick asks again
			select {
			case <-ctx.Done():
				return nil
			case <-ticks:
			}
		}
	})
	return nil
}

// leastRoom leaves out servers that are down or hold nothing.
func leastRoom(reports map[string]serverReport) int64 {
	room := int64(diskspace.Unlimited)
	for _, r := range reports {
		if limit := r.Data.Config.MaxStorage; limit > 0 && r.Data.Storage > 0 && time.Since(r.heard) < leaseTerm {
			room = min(room, diskspace.Room(limit-r.Data.Storage, limit))
		}
	}
	return room
}

type serverReport struct {
	heard  time.Time
	Server struct{ Name, Ver string }
	Data   struct {
		Disabled bool
		Storage  int64
		Config   struct {
			SyncAlways bool  `json:"sync_always"`
			MaxStorage int64 `json:"max_storage"`
		}
	}
}

func (r serverReport) warnings() (warnings []string) {
	if !r.Data.Disabled && !r.Data.Config.SyncAlways {
		warnings = append(warnings, "a power cut can lose what this NATS server has acknowledged: set sync_interval: always")
	}
	if !limitsBoxes(r.Server.Ver) {
		warnings = append(warnings, "nats-server "+r.Server.Ver+" does not limit a box's subscriptions or the size of its messages: upgrade to 2.14.10, 2.15.3 or later")
	}
	return warnings
}

// limitsBoxes reports whether a version applies the limits in an auth callout's answer.
func limitsBoxes(version string) bool {
	v := make([]int, 3)
	_, _ = fmt.Sscanf(version, "%d.%d.%d", &v[0], &v[1], &v[2]) // what it cannot read counts as old
	return slices.Compare(v, []int{2, 15, 3}) >= 0 || v[0] == 2 && v[1] == 14 && v[2] >= 10
}
