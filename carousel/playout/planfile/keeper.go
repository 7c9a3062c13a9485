package planfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/oddci/oddci/carousel/playout"
	"github.com/oddci/oddci/internal/stored"
	"github.com/oddci/oddci/tsmux"
)

const (
	recordFile   = "plan.json"
	recordFormat = 1
)

// Config says which plan to keep on air.
type Config struct {
	Path string
	// From and To, if set, take the place of each plan's own.
	From string
	To   []string
	// With a StateDir, the plan on air outlasts a restart.
	Options playout.Options
}

// Keeper holds an engine, and the text of the plan that it has on air.
type Keeper struct {
	*playout.Engine
	config Config
	mutex  sync.Mutex
	record record
}

// record is the plan on air, which need not be the file's.
type record struct {
	Format int    `json:"format"`
	Path   string `json:"path"`
	// File is what the file held when it was last read, and Plan what is on air.
	File     []byte    `json:"file"`
	Plan     []byte    `json:"plan"`
	Controls []control `json:"controls"`
}

type control struct {
	OrgID uint32        `json:"org_id"`
	ID    uint16        `json:"app_id"`
	Code  tsmux.Control `json:"code"`
}

// Open makes an engine for the plan's file. It prefers what was on air before a restart if the
// file has not changed since, and falls back on that if the file is bad. The engine must be closed.
func Open(config Config) (*Keeper, error) {
	k := &Keeper{config: config}
	absolute, _ := filepath.Abs(config.Path) // without one, no record matches
	text, fileErr := k.readFile()
	last, resumable := k.lastRecord(absolute)
	if resumable && fileErr == nil && bytes.Equal(text, last.File) && k.open(last) == nil {
		if !bytes.Equal(last.Plan, last.File) || len(last.Controls) > 0 {
			config.Options.Log.Info().Msg("the changes made through the API stay on air, since the plan's file has not changed")
		}
		return k, nil
	}
	if fileErr == nil {
		fileErr = k.open(record{Format: recordFormat, Path: absolute, File: text, Plan: text})
	}
	if fileErr == nil {
		return k, nil
	}
	if !resumable || k.open(last) != nil {
		return nil, fileErr
	}
	k.refused(fileErr)
	return k, nil
}

func (k *Keeper) open(r record) error {
	plan, err := k.parse(r.Plan)
	if err == nil {
		k.Engine, err = playout.New(plan, k.options(plan))
	}
	if err != nil {
		return err
	}
	for _, c := range r.Controls {
		if err := k.Engine.SetControl(c.OrgID, c.ID, c.Code); err != nil {
			k.Close()
			return err
		}
	}
	k.keep(r)
	return nil
}

func (k *Keeper) options(plan playout.Plan) playout.Options {
	options := k.config.Options
	if len(plan.To) > 0 && options.Output == nil {
		options.DefaultStateDir = playout.DefaultStateDir(plan.To[0])
	}
	return options
}

func (k *Keeper) lastRecord(path string) (record, bool) {
	if k.config.Options.StateDir == "" {
		return record{}, false
	}
	text, err := os.ReadFile(filepath.Join(k.config.Options.StateDir, recordFile))
	if err != nil {
		return record{}, false
	}
	r, err := stored.Decode[record](text, recordFormat)
	return r, err == nil && r.Path == path
}

func (k *Keeper) keep(r record) {
	k.record = r
	if k.config.Options.StateDir == "" {
		return
	}
	text, err := json.Marshal(r)
	if err == nil {
		err = playout.WriteDurably(filepath.Join(k.config.Options.StateDir, recordFile), text)
	}
	if err != nil {
		k.config.Options.Log.Warn().Msgf("the plan is on air, but a restart would not find it: %v", err)
	}
}

func (k *Keeper) readFile() ([]byte, error) {
	file, err := os.Open(k.config.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, MaxSize+1))
}

func (k *Keeper) parse(text []byte) (playout.Plan, error) {
	plan, err := Parse(text, k.config.Path)
	if err != nil {
		return plan, err
	}
	if k.config.From != "" {
		plan.From, plan.Lines["from"] = k.config.From, 0
	}
	if len(k.config.To) > 0 {
		plan.To, plan.Lines["to"] = k.config.To, 0
	}
	needs, misplaced := "from, the multiplex to insert into", []string{"layer"}
	if plan.From != "" {
		needs, misplaced = "a multiplex of its own, without from", []string{"services", "ts-id", "network-id", "network-name"}
	}
	for _, key := range misplaced {
		if line := plan.Lines[key]; line != 0 {
			return plan, &playout.PlanError{File: plan.File, Line: line, Err: fmt.Errorf("%s needs %s", key, needs)}
		}
	}
	if len(plan.To) == 0 && k.config.Options.Output == nil {
		return plan, &playout.PlanError{File: plan.File, Err: errors.New("the stream goes nowhere: add to: ADDRESS, or give --to or -o")}
	}
	return plan, nil
}

// Text returns the plan on air as it was written, without later control codes.
func (k *Keeper) Text() []byte {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	return k.record.Plan
}

// Reload puts the plan's file on air. A bad one is logged, and raises an alarm.
func (k *Keeper) Reload() error {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	text, err := k.readFile()
	if err == nil {
		err = k.apply(text, text)
	}
	if err != nil {
		k.refused(err)
	}
	return err
}

func (k *Keeper) refused(err error) {
	err = fmt.Errorf("the last good plan stays on air: %w", err)
	k.config.Options.Log.Warn().Msg(err.Error())
	k.SetPlanAlarm(err)
}

// Replace puts a plan on air that is not the file's. Its paths are relative to the file.
func (k *Keeper) Replace(text []byte) error {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	return k.apply(text, k.record.File)
}

func (k *Keeper) apply(text, file []byte) error {
	plan, err := k.parse(text)
	if err == nil {
		err = k.Apply(plan)
	}
	if err != nil {
		return err
	}
	k.keep(record{Format: recordFormat, Path: k.record.Path, File: file, Plan: text})
	k.SetPlanAlarm(nil)
	k.config.Options.Log.Info().Msgf("the new plan is taken, as revision %d", k.Status().Revision)
	return nil
}

// SetControl changes an application's control code until the next plan.
func (k *Keeper) SetControl(orgID uint32, id uint16, code tsmux.Control) error {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if err := k.Engine.SetControl(orgID, id, code); err != nil {
		return err
	}
	r := k.record
	r.Controls = append(slices.DeleteFunc(r.Controls, func(c control) bool { return c.OrgID == orgID && c.ID == id }), control{orgID, id, code})
	k.keep(r)
	k.config.Options.Log.Info().Msgf("application %d of organisation %d is now %v", id, orgID, code)
	return nil
}
