package tsmux

import (
	"maps"
	"slices"
)

// InsertStatus is the present state of an [Inserter].
type InsertStatus struct {
	// In bit/s: the whole output, the input's null packets, and what is to go into them.
	Bitrate, NullRate, Needed int64
	// Shortage is set while too few null packets slow the inserted data down.
	Shortage bool
	// Late counts the PES packets that remultiplexing has delayed past their timestamp.
	Late int64
	// InputChanges grows whenever the input's PAT or one of its PMTs changes.
	InputChanges int
	// Moved maps each inserted PID that the input has taken to the one in use.
	Moved    map[PID]PID
	Programs []ProgramStatus
}

// ProgramStatus is a program that is or was added to.
type ProgramStatus struct {
	Number uint16
	// Problem, if set, says why nothing is inserted.
	Problem error
	// AITs are the tables that the inserter sends, with the input's applications if they are merged.
	AITs []AIT
}

// Status may be called from any goroutine.
func (in *Inserter) Status() InsertStatus {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	ins := in.insertion
	status := InsertStatus{
		Bitrate: in.rate().bitrate(1), NullRate: in.nullRate(ins.layer), Needed: ins.budget.needed,
		Shortage: ins.budget.inShortage, InputChanges: in.survey.changes, Moved: maps.Clone(ins.moved),
	}
	if in.remux != nil {
		status.Late = in.remux.latePES
	}
	for _, e := range ins.programs {
		program := ProgramStatus{Number: e.number, Problem: e.problem}
		for _, ait := range e.aits {
			tables, _ := SplitAITs(ait.output.Sections()) // a damaged table of the input is left out
			program.AITs = slices.Concat(program.AITs, tables)
		}
		status.Programs = append(status.Programs, program)
	}
	return status
}
