package records

// Grid cuts records into tasks of fixed sizes: first some long ones, of one
// record more, and then short ones. The last of each source may be shorter still.
type Grid struct {
	input *Input
	short int64 // records in a short task
	long  int64 // the number of long tasks
}

// Grid cuts the input into tasks of chunk records or, given a number of tasks, into
// that many even ones. The sources of the latter must be joined.
func (in *Input) Grid(chunk, tasks int64) Grid {
	if tasks = min(tasks, in.Len); tasks > 0 {
		return Grid{in, in.Len / tasks, in.Len % tasks}
	}
	return Grid{in, max(min(chunk, in.Len), 1), 0}
}

func (g Grid) longRecords() int64 { return g.long * (g.short + 1) }

// Tasks returns the number of tasks.
func (g Grid) Tasks() int64 {
	tasks := g.long
	for first := g.longRecords(); first < g.input.Len; first = g.input.TaskEnd(first) {
		tasks += (g.input.TaskEnd(first) - first + g.short - 1) / g.short
	}
	return tasks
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
