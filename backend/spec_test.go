package backend_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/builtin"
)

var someFile = backend.Input{File: box.Digest{1}}

func TestValidateNamesTheFault(t *testing.T) {
	type blocks = []backend.BlockSpec
	for want, spec := range map[string]blocks{
		"the job has no blocks":                                   nil,
		"two blocks have this name":                               {{Name: "a", Input: someFile}, {Name: "a", Input: someFile}},
		`it comes after "x", and no block`:                        {{Name: "a", After: []string{"x"}}},
		"(b after c after b)":                                     {{Name: "a", After: []string{"b"}}, {Name: "b", After: []string{"c"}}, {Name: "c", After: []string{"b"}}},
		"exactly one of an input, a range, parameters and blocks": {{Name: "a"}},
		"must be printable":                                       {{Name: "a\x1b[2J", Input: someFile}},
		"give chunk or tasks, not both":                           {{Name: "a", Input: someFile, Chunk: 2, Tasks: 2}},
		"each file of a directory or of a pre program":            {{Name: "a", Input: backend.Input{Directory: box.Digest{1}}, Chunk: 2}},
		"there is no format":                                      {{Name: "a", Input: someFile, Format: "xml"}},
		"drop format or record-start":                             {{Name: "a", Input: someFile, Format: backend.CSV, RecordStart: ">"}},
		"all files, all directories":                              {{Name: "a", Inputs: []backend.Input{someFile, {Directory: box.Digest{1}}}}},
		"no program runs in 512 bytes":                            {{Name: "a", Input: someFile, Limits: box.Limits{Memory: 512}}},
		"at most 4 GiB":                                           {{Name: "a", Input: someFile, Image: builtin.Image(), Limits: box.Limits{Memory: 8 << 30}}},
		"cannot be negative":                                      {{Name: "a", Input: someFile, Retries: -1}},
		"must be UTF-8":                                           {{Name: "a", Input: someFile, Args: []string{"\xff"}}},
		"split it":                                                {{Name: "a", Input: backend.Input{Range: &backend.Range{First: math.MinInt64, Last: math.MaxInt64}}}},
	} {
		if err := (&backend.JobSpec{Blocks: spec}).Validate(); !errors.Is(err, backend.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzSpec(f *testing.F) {
	f.Add(`{"blocks":[{"name":"a","input":{"range":{"first":1,"last":2}},"require":"mem>1"},{"name":"b","after":["a"]}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		var spec backend.JobSpec
		if json.Unmarshal([]byte(text), &spec) != nil || spec.Validate() != nil {
			return
		}
		if order, err := spec.Order(); err != nil || len(order) != len(spec.Blocks) {
			t.Errorf("a valid spec has the order %v, %v", order, err)
		}
	})
}

var (
	goodRanges = map[string]backend.Range{"1..1e6": {First: 1, Last: 1e6}, "-3 .. 2k": {First: -3, Last: 2000}}
	badRanges  = []string{"", "5", "1-5", "5..1", "1..1.5", "1..1e30", "1...5"}
)

func TestParseRange(t *testing.T) {
	for text, want := range goodRanges {
		if got, err := backend.ParseRange(text); got != want || err != nil {
			t.Errorf("%q is %v, %v", text, got, err)
		}
	}
	for _, text := range badRanges {
		if got, err := backend.ParseRange(text); err == nil {
			t.Errorf("%q is taken for %v", text, got)
		}
	}
}

func FuzzParseRange(f *testing.F) {
	for _, text := range slices.AppendSeq(slices.Clone(badRanges), maps.Keys(goodRanges)) {
		f.Add(text)
	}
	f.Add("9223372036854775800..9223372036854775807")
	f.Fuzz(func(t *testing.T, text string) {
		r, err := backend.ParseRange(text)
		if err != nil {
			return
		}
		if same, err := backend.ParseRange(fmt.Sprintf("%d..%d", r.First, r.Last)); same != r || err != nil {
			t.Errorf("%v reads back as %v, %v", r, same, err)
		}
		survey, err := backend.SurveyInput(&backend.BlockSpec{Input: backend.Input{Range: &r}}, nil)
		if err != nil || survey.Records != r.Last-r.First+1 || survey.Records > backend.MaxRecords || string(survey.FirstInput) != fmt.Sprintln(r.First) {
			t.Errorf("%v holds %+v, %v", r, survey, err)
		}
	})
}

func TestSurveyInput(t *testing.T) {
	block := &backend.BlockSpec{Name: "a", Input: someFile, RecordStart: ">", Tasks: 2}
	got, err := backend.SurveyInput(block, strings.NewReader(">a\n1\n>b\n>c"))
	if diff := cmp.Diff(backend.Survey{Records: 3, Unit: "record", Tasks: 2, Bytes: 10, FirstInput: []byte(">a\n1\n>b\n")}, got); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
	huge := io.MultiReader(strings.NewReader(">a\n>"), strings.NewReader(strings.Repeat("x", box.MaxPayload)))
	if _, err := backend.SurveyInput(block, huge); !errors.Is(err, backend.ErrInvalid) || !strings.Contains(err.Error(), "record 2: its 67,108,865 bytes") {
		t.Errorf("a huge record: %v", err)
	}
}

func TestSettings(t *testing.T) {
	period, weight := time.Minute, 0.5
	read := func(s backend.Settings) error {
		return s.Read(backend.Duration("period", &period), backend.Number("weight", &weight))
	}
	if err := read(backend.Settings{"period": " 2s"}); err != nil || period != 2*time.Second || weight != 0.5 {
		t.Errorf("read %v and %v: %v", period, weight, err)
	}
	for want, settings := range map[string]backend.Settings{
		`setting weight is "NaN": want a number`:                        {"weight": "NaN"},
		`there is no setting "pause": the settings are [period weight]`: {"pause": "1s"},
	} {
		if err := read(settings); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
