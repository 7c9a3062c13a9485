package records

import "sort"

// Grid cuts records into tasks of fixed sizes: first some long ones, of one
// record more, and then short ones. The last of each source may be shorter still.
type Grid struct {
	input *Input
	short int64 // records in a short task
	long  int64 // the number of long tasks
	runs  []run // of short tasks, one for each source, and then the input's end
}

// run is where short tasks start, and how many tasks come before.
type run struct{ first, before int64 }

// Grid cuts the input into tasks of chunk records or, given a number of tasks, into
// that many even ones. The sources of the latter must be joined.
func (in *Input) Grid(chunk, tasks int64) Grid {
	g := Grid{input: in, short: max(min(chunk, in.Len), 1)}
	tasks = min(tasks, in.Len)
	if tasks > 0 {
		g.short, g.long = in.Len/tasks, in.Len%tasks
	}
	before := g.long
	for first := g.longRecords(); first < in.Len; first = in.TaskEnd(first) {
		g.runs = append(g.runs, run{first, before})
		before += (in.TaskEnd(first) - first + g.short - 1) / g.short
	}
	g.runs = append(g.runs, run{in.Len, before})
	return g
}

func (g Grid) longRecords() int64 { return g.long * (g.short + 1) }

// Tasks returns the number of tasks.
func (g Grid) Tasks() int64 { return g.runs[len(g.runs)-1].before }

// Number returns that of the task which has the record, counted from 1.
func (g Grid) Number(record int64) int64 {
	if record < g.longRecords() {
		return record/(g.short+1) + 1
	}
	r := g.runs[sort.Search(len(g.runs), func(i int) bool { return g.runs[i].first > record })-1]
	return r.before + (record-r.first)/g.short + 1
}

// Count returns the records in the task that starts at first, or 0 if none does.
func (g Grid) Count(first int64) int64 {
	size, from := g.short, max(g.longRecords(), g.input.partOf(first).start)
	if first < from {
		size, from = size+1, 0
	}
	if first < 0 || first >= g.input.Len || (first-from)%size != 0 {
		return 0
	}
	return min(size, g.input.TaskEnd(first)-first)
}
