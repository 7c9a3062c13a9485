package backend_test

import (
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/taskargs"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/testenv"
)

func sweepOf(params ...string) (*backend.BlockSpec, error) {
	block := &backend.BlockSpec{Name: "main"}
	for _, text := range params {
		param, err := backend.ParseParam(text)
		if err != nil {
			return nil, err
		}
		block.Params = append(block.Params, param)
	}
	_, err := block.Sweep()
	return block, err
}

// valuesAt returns a sweep's first points, from one on.
func valuesAt(block *backend.BlockSpec, first, most int64) (points []string) {
	input := testenv.Must(block.Sweep())
	for point := first; point < min(input.Len, first+most); point++ {
		_, values, err := input.Row(testenv.Must(input.Span(point, 1)))
		points = append(points, strings.Join(testenv.Must(values, err), "/"))
	}
	return points
}

var paramCases = map[string]string{
	"r=0.1..1:0.1":      "0.1 0.2 0.3 0.4 0.5 0.6 0.7 0.8 0.9 1.0",
	"r=-0.5..0.55:.25":  "-0.50 -0.25 0.00 0.25 0.50",
	"r=1e-3..3e-3:1e-3": "0.001 0.002 0.003",
	"r=0..1e3:5e2":      "0 500 1000",
	"r=3..1:-1":         "3 2 1",
	"r=1..3,007,1e2":    "1 2 3 007 1e2",
	`r=a\,b,,../c,x..y`: "a,b  ../c x..y",
	"a=1,2;b=x,y,z":     "1/x 1/y 1/z 2/x 2/y 2/z",
	"r=0.1..1":          "error: add a step",
	"r=3..1":            "error: steps away",
	"r=1..2:0":          "error: step of 0",
	"r=1..x":            "error: is not a range",
	"r=0..1e30":         "error: 18 digits",
	"r":                 "error: has no values",
	"{r}=1":             "error: cannot name",
	"r=1;r=2":           "error: given twice",
	"r=0,1..1e9":        "error: lists more than",
	"a=1..1e9;b=1..1e9": "error: more than 1099511627776 points",
}

func TestParams(t *testing.T) {
	for text, want := range paramCases {
		block, err := sweepOf(strings.Split(text, ";")...)
		if problem, fails := strings.CutPrefix(want, "error: "); fails {
			if err == nil || !strings.Contains(err.Error(), problem) {
				t.Errorf("%s: got %v, want %s", text, err, want)
			}
		} else if got := strings.Join(valuesAt(testenv.Must(block, err), 0, 20), " "); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestABillionPointsAreComputed(t *testing.T) {
	block := testenv.Must(sweepOf("a=0.001..1000:0.001", "b=1..1000"))
	if got := valuesAt(block, 1e9-1, 2); !cmp.Equal(got, []string{"1000.000/1000"}) {
		t.Errorf("the last points are %v", got)
	}
	if survey := testenv.Must(backend.SurveyInputs(block, nil)); survey.Tasks != 1e9 || string(survey.FirstInput) != "a,b\n0.001,1\n" {
		t.Errorf("got %+v", survey)
	}
}

func FuzzParseParam(f *testing.F) {
	for text := range paramCases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if block, err := sweepOf(text); err == nil && len(valuesAt(block, 0, 3)) == 0 {
			t.Error("it has no points")
		}
	})
}

// asProgramSees does what a box does with {}.
func asProgramSees(args []string) (seen []string) {
	for _, arg := range args {
		seen = append(seen, strings.Join(box.SplitAtInput(arg), "INPUT"))
	}
	return seen
}

func TestPlaceholders(t *testing.T) {
	const table = "point;rate;Sample ID\r\n\"a b; c\";{};{rate}\r\n"
	for _, c := range []struct{ table, args, want string }{
		{table, "{point}|x{rate}y|{Sample ID}|{}", "a b; c|x{}y|{rate}|INPUT"},
		{table, "{#}|{seed}|{name}|{}.{rate}", "1|0|runs.csv|INPUT.{}"},
		{table, "{{rate}}|{{}}|{{#}}|{{rat}}|{{other}}", "{rate}|{}|{#}|{rat}|{{other}}"},
		{table, `{print}|{ print $1 }|{"a":{},"n":{#}}|a{2}|{other}`, `{print}|{ print $1 }|{"a":{},"n":1}|a{2}|{other}`},
		{"name,seed\nx,y\n", "{name}{seed}", "xy"},
		{"a,b\n{,}\n", "{a}{b}", "{}"},
		{"a,b\n1\n", "{a}|{b}", "1|"},
		{table, "{rtae}", "error: write {rate}, or {{rtae}}"},
		{table, "--id={sample_id}", "error: write {Sample ID}"},
		{"a,a\n1,2\n", "{a}", "error: two columns"},
		{"a,b\n1,2,3\n", "{a}", "error: 3 cells"},
		{"a,b\n[,]\n", "{a}{}{b}", "error: an argument of its own"},
		{"a,b\n" + strings.Repeat("x", 40_000) + ",1\n", "{a}|{a}", "error: exceed 64 KiB"},
	} {
		block := backend.BlockSpec{Input: backend.Input{Name: "dir/runs.csv", File: box.Digest{1}}, Args: strings.Split(c.args, "|")}
		block.Image.Programs = map[box.Platform]box.Digest{box.WASI: {1}}
		survey, err := backend.SurveyInput(&block, io.Reader(strings.NewReader(c.table)))
		if problem, fails := strings.CutPrefix(c.want, "error: "); fails {
			if err == nil || !strings.Contains(err.Error(), problem) {
				t.Errorf("%s: got %v, want %s", c.args, err, c.want)
			}
		} else if got := strings.Join(asProgramSees(survey.FirstArgs), "|"); got != c.want || err != nil {
			t.Errorf("%s: got %s (%v), want %s", c.args, got, err, c.want)
		}
	}
}

func FuzzValuesStayText(f *testing.F) {
	f.Add("{{}}", "{a}")
	f.Add(`["{`, "}{#}")
	f.Fuzz(func(t *testing.T, a, b string) {
		block := backend.BlockSpec{Params: []backend.Param{{Name: "a", Values: []string{a}}, {Name: "b", Values: []string{b}}}, Args: []string{"{a}{b}", a}}
		input, err := block.Sweep()
		if err != nil {
			return
		}
		template, err := block.Template(input, false)
		if err != nil {
			return
		}
		args, problem, _ := template.Expand(taskargs.Task{Span: testenv.Must(input.Span(0, 1))})
		if problem == "" && asProgramSees(args)[0] != a+b {
			t.Errorf("the program gets %q", asProgramSees(args))
		}
	})
}
