package api

import (
	"fmt"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/oddci/oddci/carousel/playout"
)

func newMetrics(engine *playout.Engine, events *schedule) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collector{engine, events})
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// collector describes no metric in advance, since each plan has its own carousels and feeds.
type collector struct {
	engine *playout.Engine
	events *schedule
}

func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	metric := func(kind prometheus.ValueType) func(name, help string, value float64, labels prometheus.Labels) {
		return func(name, help string, value float64, labels prometheus.Labels) {
			out <- prometheus.MustNewConstMetric(prometheus.NewDesc("oddci_playout_"+name, help, nil, labels), kind, value)
		}
	}
	gauge, counter := metric(prometheus.GaugeValue), metric(prometheus.CounterValue)
	s := c.engine.Status()
	gauge("on_air", "1 once the plan is on air.", oneIf(s.OnAir), nil)
	gauge("plan_revision", "Plans and control codes taken.", float64(s.Revision), nil)
	counter("packets_total", "Packets sent.", float64(s.Packets), nil)
	gauge("mux_bits_per_second", "Rate of the output.", float64(s.MuxRate), nil)
	gauge("null_bits_per_second", "Rate of the input's null packets.", float64(s.NullRate), nil)
	gauge("needed_bits_per_second", "Rate that the plan needs of them.", float64(s.Needed), nil)
	for name, raised := range alarms(s) {
		gauge("alarm", "1 while the alarm is raised.", oneIf(raised), prometheus.Labels{"alarm": name})
	}
	for _, carousel := range s.Carousels {
		labels := prometheus.Labels{"carousel": carousel.Name}
		gauge("carousel_bits_per_second", "Rate of the carousel.", float64(carousel.Bitrate), labels)
		gauge("carousel_files", "Files in the carousel.", float64(carousel.Files), labels)
		gauge("carousel_cycle_seconds", "Computed time of a cycle.", carousel.CycleSeconds, labels)
		counter("carousel_cycles_total", "Whole cycles sent.", float64(carousel.Cycles), labels)
	}
	for _, feed := range s.Feeds {
		labels := prometheus.Labels{"feed": feed.Name}
		gauge("feed_on_air", "1 while the feed arrives and is inserted.", oneIf(feed.OnAir), labels)
		counter("feed_packets_total", "Packets received.", float64(feed.Packets), labels)
		counter("feed_dropped_sections_total", "Sections that found no room.", float64(feed.Dropped), labels)
	}
	for _, program := range s.Programs {
		gauge("applications", "Applications in the program's AITs.", float64(len(program.Applications)), prometheus.Labels{"program": fmt.Sprint(program.Number)})
	}
	for _, state := range []string{stateAired, stateMissed, stateCancelled} {
		counter("events_total", "Events, by what became of them.", float64(c.events.count(state)), prometheus.Labels{"state": state})
	}
}

func alarms(s playout.Status) map[string]bool {
	raised := map[string]bool{}
	for _, name := range playout.AlarmNames {
		raised[name] = false
	}
	for _, alarm := range s.Alarms {
		raised[alarm.Name] = true
	}
	return raised
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
