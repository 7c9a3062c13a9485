package pna

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"io"
	"runtime"
	"sync"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/tuner"
	"github.com/oddci/oddci/tsmux"
)

// A check listens for minListen, so that its rate means something, and gives up at maxListen.
const (
	minListen = 2 * time.Second
	maxListen = 10 * time.Second
)

// reception is what a tuner brought during a check.
type reception struct {
	bytes     int
	lasted    time.Duration
	ended     error // nil while the stream goes on
	control   *wire.Control
	refusal   error // of the last control file
	autostart bool
}

func listen(ctx context.Context, trust ed25519.PublicKey, stream io.Reader) reception {
	var mu sync.Mutex // a read cannot be interrupted, so the reader outlives this call
	var heard reception
	receiver := tuner.NewReceiver(func(file []byte) { heard.control, heard.refusal = wire.VerifyControl(file, trust) }, carousel.ReceiverConfig{
		OnAIT: func(table tsmux.AIT) {
			if code, ours := tuner.AgentControl(table); ours {
				heard.autostart = code == tsmux.ControlAutostart
			}
		},
	})
	ctx, stop := context.WithTimeout(ctx, maxListen)
	defer stop()
	started := time.Now()
	go func() {
		defer stop()
		err := tuner.EachBurst(stream, func(packets []byte) error {
			mu.Lock()
			defer mu.Unlock()
			heard.bytes += len(packets)
			for ; len(packets) > 0; packets = packets[tsmux.PacketSize:] {
				receiver.Feed((*tsmux.Packet)(packets))
			}
			if (heard.control != nil || heard.refusal != nil) && time.Since(started) > minListen {
				stop()
			}
			return nil
		})
		mu.Lock()
		defer mu.Unlock()
		heard.ended = err
	}()
	<-ctx.Done()
	mu.Lock()
	defer mu.Unlock()
	heard.lasted = time.Since(started)
	return heard
}

func (r reception) tuner() Finding {
	switch {
	case r.ended != nil:
		return Finding{"Tuner", Fails, r.ended.Error()}
	case r.bytes == 0:
		return Finding{"Tuner", Fails, fmt.Sprintf("no packet in %.0f s: check the address, the signal, and that a channel is tuned", r.lasted.Seconds())}
	}
	return Finding{"Tuner", Works, fmt.Sprintf("%.0f kbit/s for %.1f s", float64(r.bytes)*8/1000/r.lasted.Seconds(), r.lasted.Seconds())}
}

func (r reception) signature() Finding {
	switch {
	case r.refusal != nil:
		return Finding{"Control", Fails, r.refusal.Error() + ": check --trust"}
	case r.control == nil:
		return Finding{"Control", Fails, "no control file: tune to the station's multiplex, with its carousel's PIDs"}
	case r.control.Epoch > 0:
		return Finding{"Control", Works, fmt.Sprintf("from a station that the root key certifies; instances on air: %d", len(r.control.Orders))}
	}
	return Finding{"Control", Works, fmt.Sprintf("from the trusted station; instances on air: %d", len(r.control.Orders))}
}

func (r reception) agent() Finding {
	platform := box.Linux(runtime.GOARCH)
	switch {
	case r.control == nil || r.control.Agents[platform].IsZero():
		return Finding{"Agent", Off, fmt.Sprintf("no signed one for %s is on air, so 'pna boot' has none to take; plain 'pna' needs none", platform)}
	case !r.autostart:
		return Finding{"Agent", Fails, "the AIT does not list it as AUTOSTART: check that the tuner passes the AIT's PID"}
	}
	return Finding{"Agent", Works, fmt.Sprintf("%.12s for %s is on air, as AUTOSTART", r.control.Agents[platform], platform)}
}
