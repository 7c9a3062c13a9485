package dtn

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/oddci/oddci/backend/serendipity/contactnet"
	"github.com/oddci/oddci/internal/testenv"
)

func describeTrace(text string) (string, error) {
	trace, err := ReadTrace(strings.NewReader(text))
	if err != nil {
		return "", err
	}
	var contacts []string
	for _, c := range contactnet.NewContactPlan(len(trace.names), trace.contacts, 1).Contacts() {
		contacts = append(contacts, fmt.Sprintf("%s-%s %g..%g", trace.names[c.A], trace.names[c.B], c.Start.Seconds(), c.End.Seconds()))
	}
	return strings.Join(contacts, ", "), nil
}

const table = "7-8 20..60, 7-9 80..100"

var goodTraces = map[string]string{
	"0.5 CONN p1 p2 up\n9 CONN p2 p1 down":                                       "p1-p2 0.5..9",
	"9 CONN 1 2 down\n3 CONN 1 2 up":                                             "1-2 3..9",
	"3 CONN 1 2 up\n3 CONN 1 2 down\n5 CONN 1 3 up\n6 CONN 1 3 down":             "1-3 5..6",
	"3 CONN 1 2 down\n3 CONN 1 2 up\n5 CONN 1 3 up\n6 CONN 1 3 down":             "1-3 5..6",
	"1 CONN 1 2 up\n2 CONN 2 1 up\n3 CONN 1 2 down\n8 CONN 2 1 down":             "1-2 1..8",
	"1 CONN 1 2 up\n3 CONN 1 2 down\n3 CONN 1 2 up\n8 CONN 1 2 down":             "1-2 1..8",
	"1 CONN 1 2 up\n2 CONN 1 2 up\n3 CONN 1 2 down\n8 CONN 1 3 down":             "1-2 1..3",
	"1 CONN 1 2 up\n4 CONN 1 3 up\n8 CONN 1 3 down":                              "1-2 1..8, 1-3 4..8",
	"# ONE\n1\tconn 1  2 UP wlan\r\n\r\n2 C M1 1 2 500\r\n8 CONN 1 2 down\r\n":   "1-2 1..8",
	"time,node_a,node_b,datetime\n40,7,8,x\n60,8,7,x\n100,7,9,x\n":               table,
	"\ufeffOffice, 2013\r\rNode B;Time;Node A\r8;40;7\r;;\r8;60;07\r9;100;7.0\r": table,
	"\"time\", \"node_a\", \"node_b\"\n\"40\", \"7\", \"8\"\n60,7,8\n100,7,9":    table,
	"40 7 8\n60 7 8\n100 7 9\n":                                                  table,
}

func TestTraces(t *testing.T) {
	for text, want := range goodTraces {
		if got, err := describeTrace(text); got != want || err != nil {
			t.Errorf("%q gives %q, %v; want %q", text, got, err, want)
		}
	}
}

var badTraces = map[string]string{
	"":                                   "no contacts",
	"1 CONN 1 2 up\n2 CONN 1 2 sideways": `line 2: "2 CONN 1 2 sideways" is not a contact`,
	"1 CONN 1 2 up\n2 1 2":               "line 2",
	"1 CONN 1 2 up\nNaN CONN 1 2 down":   `line 2: "NaN" is not a time`,
	"1,5 CONN 1 2 up":                    `line 1: "1,5" is not a time`,
	"time,node_a,node_b\n\n40,7":         "line 3",
	"time,node_a,node_b\n40,7,":          "line 2: a node's name is missing",
	"time,node_a,node_b\n-1,7,8":         "is not a time",
	"time;node_a;node_b\n28.820;7;8":     "may group thousands",
	"time,node_a,node_b\n#DIV/0!,7,8":    "is not a time",
	"from,to,start,end\n1,2,40,90":       "line 2: which columns",
}

func TestBadTraces(t *testing.T) {
	for text, want := range badTraces {
		if _, err := describeTrace(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

// Whatever is read as a trace has contacts within the limits, and a job ends on it.
func FuzzReadTrace(f *testing.F) {
	for _, cases := range []map[string]string{goodTraces, badTraces} {
		for text := range cases {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		trace, err := ReadTrace(strings.NewReader(text))
		if err != nil {
			return
		}
		for _, c := range trace.contacts {
			if c.A > c.B || c.B >= len(trace.names) || c.Start < 0 || c.End < c.Start || c.End.Seconds() > maxTraceSeconds {
				t.Fatalf("%+v among %d nodes", c, len(trace.names))
			}
		}
		scenario := BaseCase()
		scenario.Trace, scenario.Blocks = trace, []Block{{Tasks: 3}}
		for _, scenario.Allocator = range Allocators() {
			summary, err := Emulate(t.Context(), scenario, 1, 1)
			if speedup := summary.Speedup.Mean; err != nil || !(speedup > 0 && speedup <= 3) {
				t.Errorf("%s gives three tasks a speedup of %v: %v", scenario.Allocator, speedup, err)
			}
		}
	})
}

func TestWorkplaceTrace(t *testing.T) {
	file, err := os.Open(testenv.Data(t, "contacts/sociopatterns-workplace-2013.csv"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	trace, err := ReadTrace(file)
	if err != nil {
		t.Fatal(err)
	}
	var total time.Duration
	contacts := contactnet.NewContactPlan(len(trace.names), trace.contacts, 1).Contacts()
	for _, c := range contacts {
		total += c.End - c.Start
	}
	if len(trace.names) != 92 || len(contacts) != 4592 || total != 9827*rowTime {
		t.Errorf("%d people have %d contacts of %v in all", len(trace.names), len(contacts), total)
	}
}
