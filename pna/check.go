package pna

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/keys"
	"github.com/oddci/oddci/internal/tempdir"
	"github.com/oddci/oddci/internal/uplink"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/dve"
	"github.com/oddci/oddci/pna/internal/cpuspeed"
)

// Finding is what [Check] has learnt of one part of a box.
type Finding struct {
	Part    string  `json:"part"`
	Verdict Verdict `json:"verdict"`
	Text    string  `json:"text"` // with the next step, unless all is well
}

// Verdict says whether a part works.
type Verdict string

// The verdicts. A box can work without a part that is Off.
const (
	Works Verdict = "ok"
	Off   Verdict = "off"
	Fails Verdict = "FAIL"
)

// Check tries what a box needs: its sandbox, its tuner, and the way to its station. It changes
// nothing and reports to nobody, so it may run beside the agent. Close the stream after it.
func Check(ctx context.Context, config Config, stream io.Reader) ([]Finding, error) {
	allowed := config.AllowNative
	config.Log = zerolog.Nop()
	attributes, err := config.attributes(cpuspeed.MFLOPS())
	if err != nil {
		return nil, err
	}
	air := listen(ctx, config.Trust, stream)
	return []Finding{
		describeBox(attributes), checkWASI(ctx, config), checkNative(allowed),
		air.tuner(), air.signature(), air.agent(), checkStation(config, air.control),
	}, ctx.Err()
}

func describeBox(a *box.Attributes) Finding {
	return Finding{"Box", Works, fmt.Sprintf("%s at %.0f MHz, %.0f MFLOPS; runs %.0f at once, with %.0f MiB a task",
		box.Linux(a.Arch), a.Numbers[box.CPU], a.Numbers[box.MFLOPS], a.Numbers[box.Cores], a.Numbers[box.Memory])}
}

func checkWASI(ctx context.Context, config Config) Finding {
	if err := runTrialTask(ctx, config.Dir); err != nil {
		return Finding{"WASI", Fails, fmt.Sprintf("a trial task failed: %v", err)}
	}
	walls, _ := dve.Walls(false)
	return Finding{"WASI", Works, "a trial task ran, confined by " + strings.Join(walls, ", ")}
}

// runTrialTask works on the disk that the box's directory is, or will be, on.
func runTrialTask(ctx context.Context, boxDir string) (err error) {
	scratch, err := os.MkdirTemp(boxDir, "check-")
	for errors.Is(err, os.ErrNotExist) && boxDir != filepath.Dir(boxDir) {
		boxDir = filepath.Dir(boxDir)
		scratch, err = os.MkdirTemp(boxDir, "check-")
	}
	if err != nil {
		return fmt.Errorf("%w: give a --dir that this user can write", err)
	}
	defer func() { err = errors.Join(err, tempdir.RemoveTree(scratch)) }()
	pool, err := dve.NewPool(dve.Options{Workers: 1, Dir: scratch})
	if err != nil {
		return err
	}
	defer pool.Close()
	const input = "trial\n"
	var output bytes.Buffer
	outcome, err := pool.Run(ctx, builtin.Program(), box.Task{Stdin: strings.NewReader(input), Stdout: &output})
	if err == nil && output.String() != input {
		err = errors.New(outcome.Cause())
	}
	return cmp.Or(err, pool.Check(ctx, box.Program{}))
}

func checkNative(allowed bool) Finding {
	if err := dve.NativeSupport(); err != nil && allowed {
		return Finding{"Native", Fails, err.Error()}
	} else if err != nil {
		return Finding{"Native", Off, err.Error()}
	}
	_, walls := dve.Walls(true)
	text := "any program, confined by " + strings.Join(walls, ", ")
	if !dve.OwnRootSupport() {
		text = "programs that start no other, confined by " + strings.Join(walls, ", ") + "; the rest need root or user namespaces"
	}
	if !allowed {
		return Finding{"Native", Off, "--allow-native would run " + text}
	}
	return Finding{"Native", Works, text}
}

// checkStation connects with the box's own key if it has one, so that a ban shows too.
func checkStation(config Config, control *wire.Control) Finding {
	switch {
	case control == nil:
		return Finding{"Station", Fails, "its address is in the control file, which is missing"}
	case len(control.Addresses)+len(control.Cells) == 0:
		return Finding{"Station", Off, "the broadcast names none, as in a recording"}
	case config.Token == "":
		return Finding{"Station", Fails, "without --token-file the box gets no tasks"}
	}
	key, err := keys.ReadPrivate(filepath.Join(config.Dir, keyFile))
	if err != nil {
		_, key, _ = ed25519.GenerateKey(nil) // it cannot fail
	}
	cell, closed := control.CellOf(box.KeyID(keys.Public(key)).Shard())
	if closed {
		return Finding{"Station", Fails, "no cell serves this box's shard just now: ask the station's operator"}
	}
	addresses := strings.Join(cell.Addresses, ", ")
	conn, err := uplink.Connect(uplink.Config{Key: key, Token: config.Token, Addresses: cell.Addresses, Anchor: control.Anchor})
	if errors.Is(err, uplink.ErrRefused) {
		return Finding{"Station", Fails, fmt.Sprintf("%s answers, but the box is %v: check the token; the station's log has the cause", addresses, err)}
	} else if err != nil {
		return Finding{"Station", Fails, fmt.Sprintf("%s cannot be reached (%v): check the network, and the station's --advertise", addresses, err)}
	}
	defer conn.Close()
	roundTrip, err := conn.RTT()
	if err != nil {
		return Finding{"Station", Fails, fmt.Sprintf("%s admitted the box, and then fell silent: %v", addresses, err)}
	}
	return Finding{"Station", Works, fmt.Sprintf("%s admits the box; a round trip takes %s", conn.ConnectedUrlRedacted(), roundTrip.Round(10*time.Microsecond))}
}
