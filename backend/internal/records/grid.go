package records

// Grid cuts records into tasks of fixed sizes: first some long ones, of one
// record more, and then short ones. The last may be shorter still.
type Grid struct {
	records int64
	short   int64 // records in a short task
	long    int64 // the number of long tasks
}

// NewGrid cuts records into tasks of chunk records or, given parts, into that
// many even ones.
func NewGrid(records, chunk, parts int64) Grid {
	if parts = min(parts, records); parts > 0 {
		return Grid{records, records / parts, records % parts}
	}
	return Grid{records, max(min(chunk, records), 1), 0}
}

func (g Grid) longRecords() int64 { return g.long * (g.short + 1) }

// Tasks returns the number of tasks.
func (g Grid) Tasks() int64 { return g.long + (g.records-g.longRecords()+g.short-1)/g.short }

// Count returns the records in the task that starts at first, or 0 if none does.
func (g Grid) Count(first int64) int64 {
	size, from := g.short, g.longRecords()
	if first < from {
		size, from = size+1, 0
	}
	if first < 0 || first >= g.records || (first-from)%size != 0 {
		return 0
	}
	return min(size, g.records-first)
}
