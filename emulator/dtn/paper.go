package dtn

import "time"

// Case is a scenario for which the paper gives speedups.
type Case struct {
	Name     string
	Scenario Scenario
	Paper    map[Allocator]float64
}

// PaperCases returns the cases that the paper gives figures for. It says "100 m
// diameter", which may mean a radius of 50 m or of 100 m.
func PaperCases(radius float64) []Case {
	var cases []Case
	add := func(name string, change func(*Scenario), speedups ...float64) {
		c := Case{name, BaseCase(), map[Allocator]float64{}}
		c.Scenario.Radius = radius
		change(&c.Scenario)
		for i, speedup := range speedups {
			c.Paper[Allocators()[i]] = speedup
		}
		cases = append(cases, c)
	}
	figure5 := []Block{
		{},                               // A
		{Tasks: 200, After: []int{0}},    // B
		{Tasks: 50, After: []int{0}},     // C
		{Tasks: 100, After: []int{2}},    // D
		{Tasks: 100, After: []int{1, 3}}, // E
		{After: []int{1}},                // F
	}
	add("base", func(*Scenario) {}, 4.2, 4.0, 3.4)
	add("40 nodes", func(s *Scenario) { s.Nodes = 40 }, 5.5, 4.8, 4.6, 1.9)
	add("400 tasks", func(s *Scenario) { s.Blocks = []Block{{Tasks: 400}} }, 7.9, 6.7, 6.7)
	add("tasks of 60 s", func(s *Scenario) { s.TaskTime = time.Minute }, 10.1, 7.7, 6.9)
	add("DAG with priorities", func(s *Scenario) { s.Blocks = figure5 }, 5.8, 5.1, 4.9)
	add("DAG without", func(s *Scenario) { s.Blocks, s.EqualPriorities = figure5, true }, 4.9, 4.3, 4.1)
	return cases
}
