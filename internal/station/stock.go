package station

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/nats-io/nats.go"
)

// Results and images are stored in pieces that count on NATS's default.
const neededPayload = 1 << 20

func checkPayload(conn *nats.Conn) error {
	if conn.MaxPayload() < neededPayload {
		return fmt.Errorf("the NATS server takes messages of %s, and a station needs 1 MiB: raise its max_payload", humanize.IBytes(uint64(conn.MaxPayload())))
	}
	return nil
}

// inspectServers warns of each outside server on which the station works, but does not keep its word.
func (s *Station) inspectServers(system *nats.Conn) error {
	answers, err := system.Subscribe(system.NewInbox(), func(message *nats.Msg) {
		var report serverReport
		if json.Unmarshal(message.Data, &report) == nil {
			for _, warning := range report.warnings() {
				s.config.Log.Warn().Str("server", report.Server.Name).Msg(warning)
			}
		}
	})
	if err != nil {
		return err
	}
	return system.PublishRequest("$SYS.REQ.SERVER.PING.JSZ", answers.Subject, nil)
}

type serverReport struct {
	Server struct{ Name, Ver string }
	Data   struct {
		Disabled bool
		Config   struct {
			SyncAlways bool `json:"sync_always"`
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
