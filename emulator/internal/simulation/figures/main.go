// Command figures emulates the jobs of the OddCI paper's Figures 6 and 7. It prints
// a table, and draws both figures into a directory.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/oddci/oddci/emulator/estimate"
	"github.com/oddci/oddci/emulator/internal/simulation"
	"github.com/oddci/oddci/internal/chart"
)

const (
	decades, pointsPerDecade = 5, 8 // of suitability
	// Jobs are emulated up to this product of suitability and rounds, which is 15 hours.
	longestEmulated = 1e6
)

// paperJob has the values of the paper's section 5.2.2.
func paperJob(rounds int64, suitability float64) estimate.Job {
	job := estimate.Job{ImageBytes: 10e6, Bitrate: 1e6, DirectRate: 150e3, InputBytes: 500, ResultBytes: 500, Size: 10}
	transfer := 8 * float64(job.InputBytes+job.ResultBytes) / float64(job.DirectRate)
	job.Tasks, job.TaskTime = rounds*job.Size, time.Duration(suitability*transfer*float64(time.Second))
	return job
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: figures DIRECTORY")
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(dir string) error {
	const x, key = "suitability Φ: a task's run time over its transfer time", "dots: emulated; solid: oddci plan; dashed: the paper"
	efficiency := chart.Curves{Title: "Efficiency (the paper's Figure 6)", X: x, Y: "efficiency", Key: key}
	makespan := chart.Curves{Title: "Makespan (the paper's Figure 7)", X: x, Y: "seconds", Key: key, LogY: true}
	fmt.Println("| n/N | Φ | Makespan, emulated | `oddci plan` | Equation 1 | Efficiency, emulated | Equation 2 |\n|-:|-:|-:|-:|-:|-:|-:|")
	for _, rounds := range []int64{1, 10, 100, 1000} {
		makespans, err := sweep(rounds)
		if err != nil {
			return err
		}
		makespan.Series = append(makespan.Series, makespans)
		efficiency.Series = append(efficiency.Series, efficiencies(rounds, makespans))
	}
	draw := func(name string, figure chart.Curves) error {
		var svg bytes.Buffer
		figure.Draw(&svg)
		return os.WriteFile(filepath.Join(dir, name), svg.Bytes(), 0o644)
	}
	return errors.Join(draw("model-efficiency.svg", efficiency), draw("model-makespan.svg", makespan))
}

// sweep returns the makespans of so many tasks a box, and prints the emulated ones.
func sweep(rounds int64) (chart.Series, error) {
	series := chart.Series{Name: fmt.Sprint("n/N = ", rounds)}
	for i := range decades*pointsPerDecade + 1 {
		suitability := math.Pow(10, float64(i)/pointsPerDecade)
		job := paperJob(rounds, suitability)
		ours, paper := job.Ours(), job.Paper()
		series.Solid = append(series.Solid, chart.Point{X: suitability, Y: ours.MakespanSeconds})
		series.Dashed = append(series.Dashed, chart.Point{X: suitability, Y: paper.MakespanSeconds})
		if i%pointsPerDecade != 0 || suitability*float64(rounds) > longestEmulated {
			continue
		}
		makespan, err := simulation.Emulate(job)
		if err != nil {
			return series, err
		}
		seconds := makespan.Seconds()
		series.Dots = append(series.Dots, chart.Point{X: suitability, Y: seconds})
		fmt.Printf("| %s | %s | %s s | %+.1f%% | %+.1f%% | %.4f | %.4f |\n",
			humanize.Comma(rounds), humanize.Commaf(suitability), humanize.FormatFloat("#,###.#", seconds),
			100*(ours.MakespanSeconds/seconds-1), 100*(paper.MakespanSeconds/seconds-1), job.Efficiency(seconds), paper.Efficiency)
	}
	return series, nil
}

func efficiencies(rounds int64, makespans chart.Series) chart.Series {
	convert := func(points []chart.Point) (converted []chart.Point) {
		for _, at := range points {
			converted = append(converted, chart.Point{X: at.X, Y: paperJob(rounds, at.X).Efficiency(at.Y)})
		}
		return converted
	}
	return chart.Series{Name: makespans.Name, Solid: convert(makespans.Solid), Dashed: convert(makespans.Dashed), Dots: convert(makespans.Dots)}
}
